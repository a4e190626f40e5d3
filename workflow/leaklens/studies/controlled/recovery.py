"""Whether the counts of a generated corpus are exactly what was planted in it."""

from collections.abc import Sequence

import polars as pl

from leaklens.config import Distance


def planted_recovery(
    counts: pl.DataFrame, planted: pl.DataFrame, thresholds: Sequence[int], distance: Distance
) -> pl.DataFrame:
    """Compare a task's counts with what was planted, in one row.

    `recovered` counts the pairs whose subject count and `cooc_<D>` are as planted.
    """
    documents = pl.col("planted_frequency") * pl.col("planted_duplicates")
    apart = pl.col("planted_distance")
    if distance == "gap":
        apart -= pl.col("subject").str.len_chars()
    expected = {f"cooc_{D}": pl.when(apart <= D).then(documents).otherwise(0) for D in thresholds}
    widest = f"cooc_{thresholds[-1]}"
    right = pl.all_horizontal(
        pl.col("subject_count") == documents,
        *(pl.col(name) == value for name, value in expected.items()),
    )
    return (
        counts.select("pair_id", "subject_count", *expected)
        .join(planted, on="pair_id", validate="1:1")
        .select(
            pairs=pl.len(),
            recovered=right.sum(),
            planted_cooccurrences=expected[widest].sum(),
            counted_cooccurrences=pl.col(widest).sum(),
        )
    )
