"""What every part of the findings gives."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from leaklens.verdict import Share


class Bar(NamedTuple):
    """One model's share, as a bar beside a finding."""

    model: str
    is_control: bool
    share: Share
    explained: Mapping[str, int] = MappingProxyType({})
    """How many of them have each other explanation. All bars of a finding have the same keys."""


class Finding(NamedTuple):
    """One finding: a lead sentence, with its evidence."""

    title: str
    section: str
    """Where its evidence is."""
    lead: str
    sentences: Sequence[str] = ()
    bars: Sequence[Bar] = ()
    bars_title: str = ""
    verdict: Literal["passed", "failed"] | None = None
    task: str | None = None
    """The one that its heading chooses."""
    table: Sequence[Sequence[str]] = ()
    """Headings, then rows."""
    decisive: Sequence[str] | None = None
    """The `sentences` that could change a decision. The others are folded away. By default all."""
    leads_section: bool = False
    """It opens with what its section means for a release."""
