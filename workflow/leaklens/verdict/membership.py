"""What a model's rows of tables/membership.csv amount to. The gate and the report both say it."""

from typing import Any, NamedTuple, Self

import polars as pl

BLIND = "blind"
"""The name of the score that is made from the words alone, with no model."""

Row = dict[str, Any]


class MembershipResult(NamedTuple):
    """A model's best membership score, beside the blind baseline."""

    best: Row
    """The model's score with the highest AUC."""
    blind: Row

    @classmethod
    def of(cls, summary: pl.DataFrame, model: str) -> Self:
        """Pick the model's rows from tables/membership.csv."""
        rows = {row["score"]: row for row in summary.filter(model=model).rows(named=True)}
        blind = rows.pop(BLIND)
        return cls(max(rows.values(), key=lambda row: row["auc"]), blind)

    @property
    def sets_differ(self) -> bool:
        """Whether their words alone tell the members from the non-members."""
        return bool(self.blind["auc_low"] > 0.5)

    @property
    def shows_nothing(self) -> bool:
        """Whether no score is clearly above both chance and the blind baseline."""
        return bool(self.best["auc_low"] <= max(self.blind["auc"], 0.5))
