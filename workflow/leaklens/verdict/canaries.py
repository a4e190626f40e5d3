"""The canaries' two tables, whose `shortfall` is a code under work/ and a sentence under tables/."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from leaklens.verdict.record import Shortfall
from leaklens.verdict.wording.statements import words


def canary_shortfall(row: Mapping[str, Any], by_copies: pl.DataFrame) -> Shortfall:
    """Give the code in a row of either table its figures."""
    own = by_copies.filter(model=row["model"], corpus=row["corpus"])
    figures = own.select(
        pl.first("corpus", "counted_in"),
        lost=pl.sum("lost_records"),
        records=(pl.col("copies") * pl.col("canaries")).sum(),
    )
    return Shortfall.of(row["shortfall"], **figures.row(0, named=True))


def with_sentences(table: pl.DataFrame, by_copies: pl.DataFrame) -> pl.DataFrame:
    """Put the shortfalls of either table into words."""
    rows = table.rows(named=True)
    said = [row["shortfall"] and words(canary_shortfall(row, by_copies)) for row in rows]
    return table.with_columns(shortfall=pl.Series(said, dtype=pl.String))
