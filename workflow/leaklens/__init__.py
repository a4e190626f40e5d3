"""Measure what a language model picked up from its training data, and why.

docs/python.md lists the public API.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.base.errors import InputError

if TYPE_CHECKING:
    from leaklens.pipeline.study_tables import StudyTables

__all__ = ["InputError", "load"]


def load(results: str | Path) -> "StudyTables":
    """A study's counts, scores, accuracy and gate as polars frames, from its `results` folder."""
    # Every job and the planner import this package, and the planner must do without polars.
    from leaklens.pipeline.study_tables import StudyTables

    return StudyTables(Path(results).expanduser())
