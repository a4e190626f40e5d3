"""Every answer of a controlled study in one frame, and accuracy over groups of them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from leaklens.base.storage import SCORES
from leaklens.base.uncertainty import IDS, wilson
from leaklens.items.kinds import KINDS

SERIES = pl.col("model").str.replace(r"^(.+)-seed\d+$", "${1}").alias("series")
"""Models whose names differ only in a final `-seed<n>` are repeats of one experiment."""

PAIR = pl.struct("task", "pair_id")
_JUDGED = ["pair_id", "correct", "log_probability", *IDS]


def read_outcomes(
    runs: Sequence[Mapping[str, object]], scores: Sequence[Path]
) -> list[pl.DataFrame]:
    """For each run, a row for each pair. A run has task, model, prompt, kind and main."""
    return [
        SCORES.read(path)
        .select(pl.selectors.by_name(_JUDGED, require_all=False))
        .with_columns(**{key: pl.lit(value) for key, value in run.items()})
        .with_columns(SERIES)
        for run, path in zip(runs, scores, strict=True)
    ]


def accuracy_by(rows: pl.DataFrame, *groups: str) -> pl.DataFrame:
    """Return the accuracy in each group, with its interval.

    A pair that several seeds answered is one trial for the interval, not several.
    """
    totals = rows.group_by(*groups).agg(
        examples=pl.len(),
        correct=pl.col("correct").sum(),
        pairs=PAIR.n_unique(),
        mean_log_probability=pl.col("log_probability").sort().mean(),
    )
    accuracy = pl.col("correct") / pl.col("examples")
    low, high = wilson(accuracy * pl.col("pairs"), pl.col("pairs"))
    return totals.select(
        *groups,
        "examples",
        "correct",
        accuracy.alias("accuracy"),
        low.alias("accuracy_low"),
        high.alias("accuracy_high"),
        "mean_log_probability",
    ).sort(*groups)


def series_by_size(models: pl.DataFrame) -> pl.DataFrame:
    """A MODELS frame with a row for each series, under the series' name."""
    return models.with_columns(model=SERIES).unique("model", keep="first", maintain_order=True)


def in_kind_order(frame: pl.DataFrame) -> pl.DataFrame:
    """Sort the rows by their `kind`, in the order in which the kinds are declared."""
    place = pl.col("kind").replace_strict(list(KINDS), range(len(KINDS)))
    return frame.sort(place, maintain_order=True)
