"""The points of the association figures, from frames that hold a `model`, scores and counts."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from leaklens.base.uncertainty import by_group, clustered_mean, clustered_share

OCCURRENCE = pl.col("subject_count") + pl.col("object_count")
_FEWEST_BINS_FOR_A_TREND = 3
# A sum of weights such as 0.05 + 0.05 can miss the edge 0.1 by a rounding error.
_EDGE_TOLERANCE = 1e-9

_DISTANCE_COLUMNS = pl.Schema(
    {
        "model": pl.String,
        "series": pl.String,
        "threshold": pl.Int64,
        "pairs": pl.Int64,
        "correct": pl.Int64,
        "cooccurrences": pl.Int64,
        "accuracy": pl.Float64,
        "low": pl.Float64,
        "high": pl.Float64,
        "effective_pairs": pl.Float64,
    }
)


class Curves(NamedTuple):
    """The points of one figure's curves."""

    points: pl.DataFrame
    left_out: int = 0
    """The most pairs that any one curve loses to bins that are too small."""


def by_distance(rows: pl.DataFrame, thresholds: Sequence[int]) -> Curves:
    """Return each model's accuracy on the pairs that co-occur within each distance.

    The series `unweighted` counts each pair once, and `weighted` by its co-occurrences.
    """
    points = []
    for (model,), scored in rows.group_by("model", maintain_order=True):
        for threshold in thresholds:
            near = scored.filter(pl.col(f"cooc_{threshold}") > 0)
            if near.is_empty():
                continue
            sizes = (threshold, len(near), near["correct"].sum(), near[f"cooc_{threshold}"].sum())
            for series, weight in (("unweighted", None), ("weighted", f"cooc_{threshold}")):
                *interval, effective = clustered_share(near, "correct", weight)
                points.append((model, series, *sizes, *interval, round(effective, 1)))
    return Curves(pl.DataFrame(points, schema=_DISTANCE_COLUMNS, orient="row"))


def by_bin(rows: pl.DataFrame, x: pl.Expr, min_bin: int) -> Curves:
    """Accuracy in half-decade bins of `x`, with each model's log-linear trend over the bins."""
    bins, left_out = _binned(rows, x, min_bin, "correct")
    bins = bins.rename({"value": "accuracy"})
    above_zero = pl.col("x") > 0
    log_x, y = pl.col("x").log10().filter(above_zero), pl.col("accuracy").filter(above_zero)
    has_trend = (above_zero.sum() >= _FEWEST_BINS_FOR_A_TREND) & (y.n_unique() > 1)
    trends = bins.group_by("model").agg(
        pearson=pl.when(has_trend).then(pl.corr(log_x, y)),
        spearman=pl.when(has_trend).then(pl.corr(log_x, y, method="spearman")),
    )
    points = bins.join(trends, on="model", maintain_order="left")
    points = points.select(pl.exclude("effective_pairs"), "effective_pairs")
    return Curves(points.insert_column(1, pl.lit("association").alias("series")), left_out)


def by_frequency(rows: pl.DataFrame, thresholds: Sequence[int], min_bin: int) -> Curves:
    """Return accuracy in half-decade bins of the co-occurrences within each threshold."""
    panels = {D: by_bin(rows, pl.col(f"cooc_{D}"), min_bin) for D in thresholds}
    return Curves(
        pl.concat(
            panel.points.insert_column(2, pl.lit(threshold, pl.Int64).alias("threshold"))
            for threshold, panel in panels.items()
        ),
        max(panel.left_out for panel in panels.values()),
    )


def against_chance(rows: pl.DataFrame, min_bin: int) -> Curves:
    """By AES, each measure of the true object beside that of the shuffled one."""
    parts, left_out = [], 0
    for measure, series, column in (
        ("accuracy", "true", "correct"),
        ("accuracy", "shuffled", "shuffled_correct"),
        ("log_probability", "true", "log_probability"),
        ("log_probability", "shuffled", "shuffled_log_probability"),
        ("decoy_rank", "true", "decoy_rank"),
    ):
        bins, lost = _binned(rows.drop_nulls(column), pl.col("aes"), min_bin, column)
        bins = bins.drop("correct")
        labels = [pl.lit(measure).alias("measure"), pl.lit(series).alias("series")]
        parts.append(bins.insert_column(1, labels[0]).insert_column(2, labels[1]))
        left_out = max(left_out, lost)
    return Curves(pl.concat(parts), left_out)


def with_reference(curves: Curves, rows: pl.DataFrame) -> Curves:
    """Add each model's accuracy with a context prompt, the level that memorization reaches."""
    if rows.is_empty() or curves.points.is_empty() or "accuracy" not in curves.points.columns:
        return curves
    levels = _means(rows, ["model"], "correct").rename({"value": "accuracy"})
    levels = levels.with_columns(series=pl.lit("context"))
    return curves._replace(points=pl.concat([curves.points, levels], how="diagonal_relaxed"))


def _binned(rows: pl.DataFrame, x: pl.Expr, min_bin: int, column: str) -> tuple[pl.DataFrame, int]:
    """Return the means in half-decade bins of `x`, and the most pairs that a model loses.

    Pairs at zero have a bin of their own, which is kept whatever its size.
    """
    step = pl.when(pl.col("x") > 0).then((2 * pl.col("x").log10() + _EDGE_TOLERANCE).floor())
    placed = rows.with_columns(x=x.cast(pl.Float64)).with_columns(step=step)
    bins = _means(placed, ["model", "step"], column, pl.col("x").mean()).sort("model", "step")
    too_small = pl.col("step").is_not_null() & (pl.col("pairs") < min_bin)
    lost = bins.filter(too_small).group_by("model").agg(pl.col("pairs").sum())["pairs"].to_list()
    kept = bins.filter(~too_small).select(
        "model",
        (10 ** (pl.col("step") / 2)).fill_null(0).alias("bin_low"),
        (10 ** ((pl.col("step") + 1) / 2)).fill_null(0).alias("bin_high"),
        pl.exclude("model", "step"),
    )
    return kept, max(lost, default=0)


def _means(rows: pl.DataFrame, keys: list[str], column: str, *more: pl.Expr) -> pl.DataFrame:
    totals = rows.group_by(keys, maintain_order=True).agg(
        *more, pairs=pl.len(), correct=pl.sum("correct")
    )
    estimate = clustered_share if rows.schema[column] == pl.Boolean else clustered_mean
    means = by_group(rows, keys, column, estimate)
    return totals.join(means, on=keys, nulls_equal=True, maintain_order="left")
