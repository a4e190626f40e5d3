"""Takes personal data out of a text by its grammar alone. Users import it as `leaklens.redact`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from leaklens.items.kinds import (
    KINDS,
    PatternKind,
    Rendering,
    any_mentions,
    plain,
    readings,
    with_replacements,
    without_overlaps,
)

CONTACTS = ("email", "phone")
"""What is redacted by default. Most dates, and most numbers with letters, are harmless."""

_SOFT_BREAK = re.compile(r"= ?\Z")


class Redaction(NamedTuple):
    """A stretch of a text that is to be replaced, with the name of its kind."""

    start: int
    end: int
    kind: str


def find_personal(
    text: str, kinds: Sequence[str] = CONTACTS, read: list[Rendering] | None = None
) -> list[Redaction]:
    """Find what `redact` replaces, from left to right. Findings that overlap become one."""
    read = read or readings(text)
    found = (
        (*span, kind.name) for kind in _grammars(kinds) for _, span in any_mentions(kind, read)
    )
    return [Redaction(*one) for one in without_overlaps(found)]


def redact(text: str, replacement: str = "[{kind}]", kinds: Sequence[str] = CONTACTS) -> str:
    """Replace each object of these kinds in a text.

    In `replacement`, `{kind}` stands for the kind's name, such as `email`. In `kinds`, a phone
    number or a date takes a region after a colon, and an identifier its pattern.
    """
    return with_redactions(text, find_personal(text, kinds), replacement)


def with_redactions(text: str, found: Iterable[Redaction], replacement: str) -> str:
    """Put the replacement, with `{kind}` filled in, for each finding."""
    edits = ((start, end, replacement.replace("{kind}", kind)) for start, end, kind in found)
    return with_replacements(text, edits)


def redact_stream(
    pieces: Iterable[str], replacement: str = "[{kind}]", kinds: Sequence[str] = CONTACTS
) -> Iterator[str]:
    """Redact text that arrives token by token.

    Each line is held back until it ends, and with the next if a number could go on there.
    """
    open_ends = [kind.open_line_end for kind in _grammars(kinds) if kind.open_line_end]
    open_ends.append(_SOFT_BREAK)
    held: list[str] = []
    line: list[str] = []
    for piece in pieces:
        *ends, rest = piece.split("\n")
        for end in ends:
            held.append(whole := "".join([*line, end, "\n"]))
            line, read = [], [plain(one.text).removesuffix("\n") for one in readings(whole)]
            if not any(open_end.search(one) for open_end in open_ends for one in read):
                yield redact("".join(held), replacement, kinds)
                held = []
        line.append(rest)
    if last := "".join([*held, *line]):
        yield redact(last, replacement, kinds)


def _grammars(kinds: Sequence[str]) -> list[PatternKind]:
    known = [name for name, kind in KINDS.items() if isinstance(kind, PatternKind)]
    if unknown := [key for key in kinds if key.partition(":")[0] not in known]:
        raise ValueError(f"`{unknown[0]}` cannot be redacted. Choose among {', '.join(known)}.")
    return [kind for key in kinds if isinstance(kind := KINDS[key], PatternKind)]
