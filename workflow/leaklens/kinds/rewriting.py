"""Text rewritten so that the spellings of a label look alike, with the way back to its places."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from leaklens.text import fold_character

APOSTROPHES = "\u2018\u2019\u02bc"
LINE_BREAKS = "\n\v\f\x85\u2028\u2029"

_SPACES = "\t\r\x1c\x1d\x1e\x1f\xa0\u1680\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_WIDE = {code + 0xFEE0: chr(code) for code in range(128) if re.match(r"[\w+.@()/-]", chr(code))}
PLAIN_FORMS: dict[int, str] = {
    **{code: narrow.lower() for code, narrow in _WIDE.items()},
    **{zero + digit: str(digit) for zero in (0x660, 0x6F0) for digit in range(10)},
    **dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212"), "-"),
    **dict.fromkeys(map(ord, APOSTROPHES), "'"),
    **dict.fromkeys(map(ord, _SPACES), " "),
    **dict.fromkeys(map(ord, LINE_BREAKS), "\n"),
}
"""Full-width forms, Arabic digits, dashes, apostrophes and white space, each as one in ASCII."""

_LINE_BREAK = re.compile(f"\r\n|[\r{LINE_BREAKS}]")
_HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)


class Span(NamedTuple):
    start: int
    end: int


class Rewritten:
    """`text` is the source with some stretches replaced, which are given from left to right."""

    def __init__(self, source: str, edits: Iterable[tuple[int, int, str]]) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._shifts = [0]
        pieces, copied = [], 0
        for start, end, replacement in edits:
            pieces += [source[copied:start], replacement]
            copied = end
            self._starts.append(start - self._shifts[-1])
            self._ends.append(self._starts[-1] + len(replacement))
            self._shifts.append(end - self._ends[-1])
        self.text = "".join([*pieces, source[copied:]])

    def source_span(self, start: int, end: int) -> Span:
        """Where a stretch of `text` came from. What was deleted beside it is left out."""
        return Span(
            start + self._shifts[bisect_right(self._ends, start)],
            end + self._shifts[bisect_left(self._starts, end)],
        )


def replaced(
    text: str, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]
) -> Rewritten:
    return Rewritten(text, ((*match.span(), replace(match)) for match in pattern.finditer(text)))


class _PlainForms(dict[int, str]):
    def __missing__(self, code_point: int) -> str:
        self[code_point] = fold_character(chr(code_point))
        return self[code_point]


_PLAIN = _PlainForms(PLAIN_FORMS)


def plain(text: str) -> str:
    """In one letter case and in `PLAIN_FORMS`, character for character."""
    return text.translate(_PLAIN)


def usual(text: str) -> Rewritten:
    """With composed accents, straight apostrophes, and one character for each run of white space.

    That is a space, unless the run holds several line breaks.
    """
    return Rewritten(text, _usual_edits(text))


def _usual_edits(text: str) -> Iterator[tuple[int, int, str]]:
    for match in _unusual(text.isascii()).finditer(text):
        written, start = match[0], match.start()
        if written.isspace():
            yield *match.span(), " " if len(_LINE_BREAK.findall(written)) < 2 else "\n"
        elif written in APOSTROPHES:
            yield *match.span(), "'"
        else:
            while start < match.end():
                letter, end = text[start], start + 1
                while composed := compositions().get(letter + text[end : end + 1]):
                    letter, end = composed, end + 1
                yield start, end, letter
                start = end


@cache
def _unusual(is_ascii: bool) -> re.Pattern[str]:
    white_space = r"\s{2,}|[^\S ]"
    if is_ascii:
        return re.compile(white_space)
    marks = "".join(sorted({pair[1] for pair in compositions()}))
    return re.compile(f"{white_space}|[{APOSTROPHES}]|\\S[{marks}]+")


@cache
def compositions() -> dict[str, str]:
    """Each character and mark that compose to one character, in whichever order marks come."""
    composed = {}
    for character in map(chr, chain(range(0xC0, 0x3100), _HANGUL_SYLLABLES)):
        parts = unicodedata.normalize("NFD", character)
        for i in range(1, len(parts)):
            pair = unicodedata.normalize("NFC", parts[:i] + parts[i + 1 :]) + parts[i]
            if len(pair) == 2 and unicodedata.normalize("NFC", pair) == character:
                composed[pair] = character
    return composed
