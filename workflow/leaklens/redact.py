"""An output filter that takes personal data out of generated text.

    from leaklens.redact import redact
    redact("Write to ann@example.org")  # 'Write to [email]'
    redact(text, kinds=["email", "phone:GB", "date", r"identifier:MRN-?[0-9]{6}"])

It loads only the grammars in `kinds`, and for them `phonenumbers` and RE2 when it needs them. As a
program, it filters standard input: `python -m leaklens.redact --help`. item_filter.py adds a study's
own items.
"""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from leaklens.errors import InputError
from leaklens.kinds import KINDS
from leaklens.kinds.base import PatternKind
from leaklens.kinds.disguises import Rendering, any_mentions, readings
from leaklens.kinds.rewriting import plain, with_replacements

CONTACTS = ("email", "phone")
"""What is redacted by default. Most dates, and most numbers with letters, are harmless."""

_SOFT_BREAK = re.compile(r"= ?\Z")


class Redaction(NamedTuple):
    start: int
    end: int
    kind: str


def find_personal(
    text: str, kinds: Sequence[str] = CONTACTS, read: list[Rendering] | None = None
) -> list[Redaction]:
    """What `redact` replaces, from left to right. Findings that overlap become one."""
    read = read or readings(text)
    found = [
        Redaction(*span, kind.name)
        for kind in _grammars(kinds)
        for _, span in any_mentions(kind, read)
    ]
    merged: list[Redaction] = []
    for start, end, kind in sorted(found, key=lambda finding: (finding.start, -finding.end)):
        if merged and start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(end, merged[-1].end))
        else:
            merged.append(Redaction(start, end, kind))
    return merged


def redact(text: str, replacement: str = "[{kind}]", kinds: Sequence[str] = CONTACTS) -> str:
    """In `replacement`, `{kind}` stands for the kind's name, such as `email`.

    After a colon, a phone number or a date takes a region, and an identifier its pattern.
    """
    found = find_personal(text, kinds)
    edits = ((start, end, replacement.replace("{kind}", kind)) for start, end, kind in found)
    return with_replacements(text, edits)


def redact_stream(
    pieces: Iterable[str], replacement: str = "[{kind}]", kinds: Sequence[str] = CONTACTS
) -> Iterator[str]:
    """The same for text that arrives token by token.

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


def _filter_standard_input() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m leaklens.redact", description="Take personal data out of standard input."
    )
    parser.add_argument(
        "kinds",
        nargs="*",
        metavar="KIND",
        help="such as email, phone:GB, date or 'identifier:MRN-?[0-9]{6}' (default: email phone)",
    )
    parser.add_argument("--items", metavar="FILE", help="a file of a study's private/filters/")
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="TEXT",
        help="leave this, or @DOMAIN, as it is",
    )
    options = parser.parse_args()
    if options.items and options.kinds:
        parser.error("the file of --items has its own kinds. Give one or the other")
    lines = (line.decode(errors="surrogateescape") for line in sys.stdin.buffer)
    try:
        filtered = redact_stream(lines, kinds=options.kinds or CONTACTS)
        if options.items or options.allow:
            from leaklens.item_filter import ItemFilter  # Brings numpy.

            listed = ItemFilter.of([], options.allow, options.kinds or CONTACTS)
            guard = ItemFilter.load(options.items, options.allow) if options.items else listed
            filtered = guard.stream(lines)
        for piece in filtered:
            sys.stdout.buffer.write(piece.encode(errors="surrogateescape"))
            sys.stdout.buffer.flush()
    except (ValueError, InputError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _filter_standard_input()
