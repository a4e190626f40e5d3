"""Does co-occurrence explain what a model gets right? Functions from frames to frames."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.studies.statistics.estimates import (
        ESTIMATED,
        NOT_ESTIMABLE,
        NotEstimable,
        TermGap,
        rounded,
    )
    from leaklens.studies.statistics.paired import beside_base
    from leaklens.studies.statistics.tables import labelled, statistics_of, with_object_keys
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "ESTIMATED", "NOT_ESTIMABLE", "NotEstimable", "TermGap", "beside_base", "labelled", "rounded",
    "statistics_of", "with_object_keys",
]  # fmt: skip
