"""Whether what was planted is counted, and what its frequency, distance and duplicates cause."""

from collections.abc import Sequence

import polars as pl

from leaklens.base.uncertainty import IDS
from leaklens.config import Distance
from leaklens.studies.controlled.outcomes import accuracy_by
from leaklens.studies.statistics.estimates import Estimate
from leaklens.studies.statistics.logistic import coefficients

FACTORS = ("frequency", "distance", "duplicates")
NEVER_TOGETHER = "never together"


def with_planted(rows: pl.DataFrame, planted: pl.DataFrame) -> pl.DataFrame:
    """Add to each answer the frequency, distance and duplicates that its pair was planted with."""
    truth = planted.select("pair_id", pl.col("^planted_.*$"))
    return rows.join(truth, on="pair_id", validate="1:1", maintain_order="left")


def effects_by(rows: pl.DataFrame, groups: Sequence[str]) -> pl.DataFrame:
    """Accuracy at each level of each factor, over all levels of the others.

    Pairs that never stand together are a group of their own, with no level.
    """
    together = pl.col("planted_together")
    parts = [
        rows.filter(together).with_columns(factor=pl.lit(name), level=f"planted_{name}")
        for name in FACTORS
    ]
    parts.append(
        rows.filter(~together).with_columns(
            factor=pl.lit(NEVER_TOGETHER), level=pl.lit(None, pl.Int64)
        )
    )
    return accuracy_by(pl.concat(parts), *groups, "factor", "level")


def odds_by(rows: pl.DataFrame, groups: Sequence[str]) -> pl.DataFrame:
    """By what factor a doubling multiplies the odds of a correct answer, the others held fixed."""
    together = rows.filter("planted_together").sort(*groups, "task", "model", "pair_id")
    found = [
        (*names, each.term, len(part), each.estimate, each.low, each.high, each.status)
        for names, part in together.group_by(*groups, maintain_order=True)
        for each in _odds(part)
    ]
    numbers = dict.fromkeys(("odds_ratio", "low", "high"), pl.Float64)
    labels = dict.fromkeys((*groups, "factor"), pl.String)
    schema = {**labels, "examples": pl.Int64, **numbers, "status": pl.String}
    return pl.DataFrame(found, schema, orient="row").with_columns(pl.col(*numbers).exp().round(6))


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


def _odds(rows: pl.DataFrame) -> list[Estimate]:
    terms = {
        name: pl.col(f"planted_{name}").log(2)
        for name in FACTORS
        if rows[f"planted_{name}"].n_unique() > 1
    }
    # The regression clusters by `object` and gives each `relation` an intercept. Here the lot was
    # drawn for each pair, and each seed has a level of its own.
    observed = rows.drop(IDS, strict=False).with_columns(
        object=pl.format("{} {}", "task", "pair_id"), relation=pl.format("{} {}", "task", "model")
    )
    return coefficients(observed, terms, list(terms)) if terms else []
