"""Plain functions from polars frames to polars frames: scores, tables and the figures' points."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.studies.association.curves import (
        OCCURRENCE,
        Curves,
        against_chance,
        by_bin,
        by_distance,
        by_frequency,
        with_reference,
    )
    from leaklens.studies.association.models import asked_raw_only, models_by_size
    from leaklens.studies.association.paper_tables import (
        as_latex,
        as_markdown,
        beside_published,
        paper_table,
    )
    from leaklens.studies.association.series import (
        EXTRACTABLE,
        FROM_CORPUS,
        by_step,
        leakage_points,
        memorization_points,
    )
    from leaklens.studies.association.totals import (
        accuracy,
        accuracy_by_relation,
        read_observations,
    )
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "EXTRACTABLE", "FROM_CORPUS", "OCCURRENCE", "Curves", "accuracy", "accuracy_by_relation",
    "against_chance", "as_latex", "as_markdown", "asked_raw_only", "beside_published", "by_bin",
    "by_distance", "by_frequency", "by_step", "leakage_points", "memorization_points",
    "models_by_size", "paper_table", "read_observations", "with_reference",
]  # fmt: skip
