"""Filling a statement's figures into the words for its code."""

from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any

from leaklens.verdict.phrases import counted, people
from leaklens.verdict.record import Statement

Figures = SimpleNamespace
"""A statement's figures and fields, the study's tasks as `kinds_of`, and whatever the caller adds."""
Words = Mapping[str, str | Callable[[Figures], str]]
"""For each code, a format of its figures or a function of them."""

_MOST_IN_FIGURES = 10**9


def filled(by_code: Words, statement: Statement[Any], **context: object) -> str:
    """Say a statement in the words that `by_code` has for it."""
    wording, figures = by_code[statement.code], dict(statement) | statement.figures | context
    return wording.format(**figures) if isinstance(wording, str) else wording(Figures(**figures))


def tries(probability: float) -> str:
    """Say how many tries something so likely takes on average."""
    if probability * _MOST_IN_FIGURES < 1:
        return "more than a billion tries"
    return f"about {counted(_one_in(probability), 'try', 'tries')}"


def chance_of(probability: float) -> str:
    """Write a probability as "about 1 in 440"."""
    if probability * _MOST_IN_FIGURES < 1:
        return "less than 1 in a billion"
    return f"about 1 in {_one_in(probability):,}" if probability < 0.5 else f"{probability:.0%}"


def _one_in(probability: float) -> int:
    return round(float(f"{1 / probability + 1e-6:.2g}"))


def quoted(names: Iterable[str]) -> str:
    """List names in backticks."""
    return ", ".join(f"`{name}`" for name in names)


def in_fields(records: Mapping[str, int]) -> str:
    """List fields, each with its number of records."""
    return ", ".join(f"`{name}` ({count:,})" for name, count in records.items())


def data_of(count: int) -> str:
    """Write "data of 2 people", or "data of nobody"."""
    return f"data of {people(count) if count else 'nobody'}"
