"""A row of any table of estimates, and what it takes to have one."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leaklens.base.uncertainty import (
    Floats,
    Integers,
    clusters_of,
    codes,
    effective_count,
    objects_of,
    t_critical,
    t_test,
)

Flags = NDArray[np.bool_]


ESTIMATED = "estimated"
NOT_ESTIMABLE = "not estimable: "
"""The start of a `status` that gives a reason."""
MIN_ANSWERS = 10
"""Correct answers, wrong ones, and different clusters among each, below which nothing is estimated."""


class TermGap(StrEnum):
    """Why one term has no estimate. Any other reason holds for a whole fit."""

    ENTANGLED = "it cannot be told apart from the other terms"
    CONSTANT = "it is the same for all pairs"
    ALL_CORRECT = "it marks off pairs whose answers are all correct"
    ALL_WRONG = "it marks off pairs whose answers are all wrong"
    RARE_RANGE = f"fewer than {MIN_ANSWERS} pairs co-occur in this range"
    ONE_SIZE = "it takes models of two sizes"
    ONE_TELLING_SIZE = (
        f"it takes models of two sizes with {MIN_ANSWERS} correct and wrong answers each"
    )


class NotEstimable(Exception):
    """The data allow no estimate. The message says why."""

    @property
    def status(self) -> str:
        """The reason, as a table's `status` column gives it."""
        return f"{NOT_ESTIMABLE}{self}"


class Estimate(NamedTuple):
    """One term's value, 95% interval and p-value, or the `status` that says why it has none."""

    term: str
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    pairs: int | None = None
    """How many pairs the estimate rests on."""
    correct: int | None = None
    status: str = ESTIMATED


def with_interval(term: str, value: float, error: float, clusters: float) -> Estimate:
    """A 95% interval and a test against zero, by Student's t over the clusters."""
    reach = t_critical(clusters - 1) * error
    p_value = t_test(value / error, clusters - 1) if error > 0 else None
    return Estimate(term, value, value - reach, value + reach, p_value)


def as_frame(estimates: Iterable[Estimate], observed: pl.DataFrame) -> pl.DataFrame:
    """Return the estimates as a table. Those without a sample of their own rest on `observed`."""
    numbers = dict.fromkeys(("estimate", "low", "high", "p_value"), float)
    schema = {"term": str, **numbers, "pairs": int, "correct": int, "status": str}
    return pl.DataFrame(list(estimates), schema=schema, orient="row").with_columns(
        pl.col("pairs").fill_null(len(observed)),
        pl.col("correct").fill_null(observed["correct"].sum()),
    )


def need_answers(correct: Flags, clusters: Integers, least: int = MIN_ANSWERS) -> None:
    """Raise NotEstimable unless there are enough correct and wrong answers, in enough clusters."""
    for name, chosen in (("correct", correct), ("wrong", ~correct)):
        if chosen.sum() < least:
            raise NotEstimable(f"fewer than {least} {name} answers")
        # Clustered errors come out far too small when a few clusters hold all the information.
        if len(np.unique(clusters[chosen])) < MIN_ANSWERS:
            raise NotEstimable(
                f"the {name} answers have fewer than {MIN_ANSWERS} different objects, domains "
                "or exchanges"
            )


def clustered_error(influence: Floats, clusters: Integers) -> float:
    """The standard error of a statistic whose deviation is the sum of each pair's `influence`."""
    count = len(np.unique(clusters))
    return float(np.sqrt((np.bincount(clusters, influence) ** 2).sum() * count / (count - 1)))


def effective_clusters(parts: Floats, clusters: Integers) -> float:
    """How many clusters an error rests on, where each pair adds `parts` to its square.

    A few large clusters leave far fewer degrees of freedom than there are clusters (Satterthwaite).
    """
    totals = np.bincount(clusters, parts).astype(float)
    return max(2.0, effective_count(totals)) if totals.any() else 2.0


def strata_and_clusters(observed: pl.DataFrame) -> tuple[Integers, Integers]:
    """Return each pair's stratum and cluster.

    A domain or an exchange with over a tenth of the pairs is not one draw among many. It is a
    stratum, numbered from 1, and each of its objects is a cluster.
    """
    clusters, objects = clusters_of(observed), objects_of(observed)
    strata = np.zeros(len(observed), dtype=np.int64)
    for large in np.flatnonzero(np.bincount(clusters) * MIN_ANSWERS > len(observed)):
        if np.ptp(objects[clusters == large]):
            strata[clusters == large] = strata.max() + 1
    return strata, codes(pl.Series(np.where(strata > 0, -1 - objects, clusters)))


def rounded(frame: pl.DataFrame) -> pl.DataFrame:
    """Round every float to four significant digits.

    A fit's last digits depend on the machine's arithmetic, and would make equal runs differ.
    """
    return frame.with_columns(
        pl.Series(column.name, [x and float(f"{x:.4g}") for x in column], pl.Float64)
        for column in frame.select(pl.col(pl.Float64))
    )
