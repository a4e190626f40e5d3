"""What did a model learn, and why? The papers' questions: association, memorization, membership."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.studies import association, controlled, membership, memorization, statistics
    from leaklens.studies.risk import (
        Calibration,
        calibrate,
        rank_pairs,
        recovered_pairs,
        uncalibrated,
    )
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "Calibration", "association", "calibrate", "controlled", "membership", "memorization",
    "rank_pairs", "recovered_pairs", "statistics", "uncalibrated",
]  # fmt: skip
