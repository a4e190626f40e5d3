"""Measure what a language model picked up from its training data, and why.

docs/python.md lists the public API.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.base import InputError

if TYPE_CHECKING:
    from leaklens.pipeline import StudyTables

__all__ = ["InputError", "load"]


def load(results: str | Path) -> "StudyTables":
    """Open a study's `results` folder, for its verdict and for its tables as polars frames."""
    # Every job and the planner import this package, and the planner must do without polars.
    from leaklens.pipeline import StudyTables

    return StudyTables(Path(results).expanduser())
