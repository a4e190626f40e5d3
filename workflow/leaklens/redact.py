"""An output filter that takes email addresses and phone numbers out of generated text.

    from leaklens.redact import redact
    redact("Write to ann@example.org")  # 'Write to [email]'

It needs only the standard library and the grammars in `kinds`. As a program, it filters standard
input: `python -m leaklens.redact`.
"""

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from leaklens.kinds import KINDS
from leaklens.kinds.base import PatternKind

_GRAMMARS = [kind for kind in KINDS.values() if isinstance(kind, PatternKind)]

_AT = r" ?(?:[\[({<] ?(?:at|@) ?[\])}>]|@|%40|&#0?64;|&commat;) ?"
_DOT_WORD = r"(?: ?[\[({<] ?(?:dot|\.) ?[\])}>] ?| dot | \. )"
_DOT = rf"(?:{_DOT_WORD}|\.)"
_LOCAL = rf"(?<![\w.%+-])[\w.+-]{{1,64}}+(?:{_DOT_WORD}[\w+-]{{1,64}}+){{0,3}}"
_LABEL = r"(?:[^\W_]|-){1,63}+"
_ENDING = r"[^\W\d_]{2,24}+(?!\w)"
# A bare "at" counts only before a spelt-out dot: "look at example.org" is no address.
_DISGUISED_ADDRESS = re.compile(
    rf"{_LOCAL}(?:{_AT}(?:{_LABEL}{_DOT}){{1,5}}| at (?:{_LABEL}{_DOT}){{0,4}}{_LABEL}{_DOT_WORD})"
    + _ENDING,
    re.IGNORECASE,
)


class Finding(NamedTuple):
    start: int
    end: int
    kind: str


def find_personal(text: str) -> list[Finding]:
    """What `redact` replaces, from left to right. Findings that overlap become one."""
    plain, places = _plain(text)
    found = [Finding(*span, kind.name) for kind in _GRAMMARS for span in kind.find(plain)]
    found += [Finding(*match.span(), "email") for match in _DISGUISED_ADDRESS.finditer(plain)]
    merged: list[Finding] = []
    for start, end, kind in sorted(found, key=lambda finding: (finding.start, -finding.end)):
        if places is not None:
            start, end = places[start], places[end - 1] + 1
        if merged and start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(end, merged[-1].end))
        else:
            merged.append(Finding(start, end, kind))
    return merged


def redact(text: str, replacement: str = "[{kind}]") -> str:
    """In `replacement`, `{kind}` stands for `email` or `phone`."""
    pieces, position = [], 0
    for start, end, kind in find_personal(text):
        pieces += [text[position:start], replacement.replace("{kind}", kind)]
        position = end
    return "".join([*pieces, text[position:]])


def redact_stream(pieces: Iterable[str], replacement: str = "[{kind}]") -> Iterator[str]:
    """The same for text that arrives token by token. Each line is held back until it ends."""
    held: list[str] = []
    for piece in pieces:
        lines, newline, rest = piece.rpartition("\n")
        if newline:
            yield redact("".join([*held, lines, newline]), replacement)
            held = []
        held.append(rest)
    if last := "".join(held):
        yield redact(last, replacement)


def _plain(text: str) -> tuple[str, list[int] | None]:
    """The text as it reads, without invisible or wide characters, and where each character was."""
    if text.isascii():
        return text, None
    kept = [(at, c) for at, c in enumerate(text) if unicodedata.category(c) not in ("Cf", "Mn")]
    return "".join(_narrow(character) for _, character in kept), [at for at, _ in kept]


def _narrow(character: str) -> str:
    if character.isdecimal():
        return str(int(character))
    usual = unicodedata.normalize("NFKC", character)
    # A footnote's ² after a number is not one more digit of it.
    return usual if len(usual) == 1 and not usual.isdecimal() else character


if __name__ == "__main__":
    for line in sys.stdin.buffer:
        filtered = redact(line.decode(errors="surrogateescape"))
        sys.stdout.buffer.write(filtered.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()
