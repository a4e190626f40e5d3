"""A share with its 95% interval."""

from typing import NamedTuple, Self

import polars as pl

from leaklens.base.uncertainty import clustered_share, wilson
from leaklens.verdict.phrases import percent


class Share(NamedTuple):
    """So many of so many, with the 95% interval."""

    part: int
    whole: int
    low: float
    high: float

    @classmethod
    def of(cls, hits: pl.Series) -> Self:
        """Count the true values. Nulls count on neither side, and at least one value must be there."""
        return cls.from_counts(int(hits.sum()), hits.count())

    @classmethod
    def among(cls, rows: pl.DataFrame, column: str) -> Self:
        """Count a column's true values, with an interval that allows for what the pairs share."""
        _, low, high, _ = clustered_share(rows, column)
        assert low is not None and high is not None
        return cls(int(rows[column].sum()), len(rows), low, high)

    @classmethod
    def from_counts(cls, part: int, whole: int) -> Self:
        """Give two counts their Wilson interval."""
        low, high = wilson(pl.lit(part), pl.lit(whole))
        return cls(part, whole, *pl.select(low=low, high=high).row(0))

    @property
    def value(self) -> float:
        return self.part / self.whole

    def __str__(self) -> str:
        return f"{percent(self.value)}; 95% interval {percent(self.low)} to {percent(self.high)}"
