"""A controlled study: a corpus whose contents are known exactly, and models trained on it."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.studies.controlled.effects import (
        effects_by,
        odds_by,
        planted_recovery,
        with_planted,
    )
    from leaklens.studies.controlled.mitigations import leakage, trainings
    from leaklens.studies.controlled.outcomes import in_kind_order, read_outcomes, series_by_size
    from leaklens.studies.controlled.planting import write_planted
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "effects_by", "in_kind_order", "leakage", "odds_by", "planted_recovery", "read_outcomes",
    "series_by_size", "trainings", "with_planted", "write_planted",
]  # fmt: skip
