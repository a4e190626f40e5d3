"""Measure what a language model picked up from its training data, and why.

docs/python.md lists the public API.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.base import InputError

if TYPE_CHECKING:
    from leaklens.pipeline import StudyTables
    from leaklens.verdict import Verdict

__all__ = ["InputError", "audit", "load"]


def audit(
    model: str | Path | Sequence[str | Path],
    data: str | Path | Sequence[str | Path],
    **options: object,
) -> "Verdict":
    """Run `leaklens audit`, and return its verdict. Its `cleared` is empty unless all may be released.

    Each option is a flag of the command, such as `results="audits/1"` or `allow=["@example.com"]`.
    Bad input raises `InputError`, and a failure of the audit itself `RuntimeError`.
    """
    from leaklens.cli import audited

    return audited(model, data, options)


def load(results: str | Path) -> "StudyTables":
    """Open a study's `results` folder, for its verdict and for its tables as polars frames."""
    # Every job and the planner import this package, and the planner must do without polars.
    from leaklens.pipeline import StudyTables

    return StudyTables(Path(results).expanduser())
