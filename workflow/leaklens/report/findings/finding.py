"""What every part of the findings gives."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from leaklens.report.wording import Share


class Bar(NamedTuple):
    model: str
    is_control: bool
    share: Share


class Finding(NamedTuple):
    title: str
    section: str
    """Where its evidence is."""
    lead: str
    sentences: Sequence[str] = ()
    bars: Sequence[Bar] = ()
    bars_title: str = ""
    verdict: Literal["passed", "failed"] | None = None
