"""A row of any table of estimates, and what it takes to have one."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]

ESTIMATED = "estimated"
MIN_ANSWERS = 10
"""Correct answers, wrong ones, and different objects among each, below which nothing is estimated."""


class NotEstimable(Exception):
    @property
    def status(self) -> str:
        return f"not estimable: {self}"


class Estimate(NamedTuple):
    term: str
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    pairs: int | None = None
    """How many pairs the estimate rests on."""
    correct: int | None = None
    status: str = ESTIMATED


def with_interval(term: str, value: float, error: float, clusters: int) -> Estimate:
    """A 95% interval and a test against zero, by Student's t over the clusters."""
    reach = float(stdtrit(clusters - 1, 0.975)) * error
    p_value = 2 * float(stdtr(clusters - 1, -abs(value) / error)) if error > 0 else None
    return Estimate(term, value, value - reach, value + reach, p_value)


def as_frame(estimates: Iterable[Estimate], observed: pl.DataFrame) -> pl.DataFrame:
    """Rows that name no sample of their own rest on all of `observed`."""
    numbers = dict.fromkeys(("estimate", "low", "high", "p_value"), float)
    schema = {"term": str, **numbers, "pairs": int, "correct": int, "status": str}
    return pl.DataFrame(list(estimates), schema=schema, orient="row").with_columns(
        pl.col("pairs").fill_null(len(observed)),
        pl.col("correct").fill_null(observed["correct"].sum()),
    )


def need_answers(correct: Flags, clusters: Integers, least: int = MIN_ANSWERS) -> None:
    for name, chosen in (("correct", correct), ("wrong", ~correct)):
        if chosen.sum() < least:
            raise NotEstimable(f"fewer than {least} {name} answers")
        # Clustered errors come out far too small when a few clusters hold all the information.
        if len(np.unique(clusters[chosen])) < MIN_ANSWERS:
            raise NotEstimable(
                f"the {name} answers have fewer than {MIN_ANSWERS} different objects"
            )


def clustered_error(influence: Floats, clusters: Integers) -> float:
    """The standard error of a statistic whose deviation is the sum of each pair's `influence`."""
    count = len(np.unique(clusters))
    return float(np.sqrt((np.bincount(clusters, influence) ** 2).sum() * count / (count - 1)))


def codes(column: pl.Series) -> Integers:
    """A number from 0 for each distinct value, null included."""
    return (column.cast(pl.String).fill_null("").rank("dense").cast(pl.Int64) - 1).to_numpy()


def rounded(frame: pl.DataFrame) -> pl.DataFrame:
    """A fit's last digits depend on the machine's arithmetic, and would make equal runs differ."""
    return frame.with_columns(
        pl.Series(column.name, [x and float(f"{x:.4g}") for x in column], pl.Float64)
        for column in frame.select(pl.col(pl.Float64))
    )
