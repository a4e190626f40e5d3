"""Text rewritten so that the spellings of a label look alike, with the way back to its places."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple, TypeVar

from leaklens.base.text import FoldingTable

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

Tag = TypeVar("Tag")


class Span(NamedTuple):
    """A stretch of a text, from `start` up to `end`."""

    start: int
    end: int


class Rewritten:
    """A text after some edits, with the way back to the places of its source.

    The `edits` go from left to right. Each is a stretch of the source and its replacement.
    """

    def __init__(self, text: str, edits: Iterable[tuple[int, int, str]]) -> None:
        self.text, self._edits = text, edits

    def source_span(self, start: int, end: int) -> Span:
        """Where a stretch of `text` came from. What was deleted beside it is left out."""
        starts, ends, shifts = self._replacements
        first, stop = bisect_right(ends, start), bisect_left(starts, end)
        # A part of a replacement came from all that it replaced.
        start = min(start, starts[first]) if first < len(starts) else start
        end = max(end, ends[stop - 1]) if stop else end
        return Span(start + shifts[first], end + shifts[stop])

    @cached_property
    def _replacements(self) -> tuple[list[int], list[int], list[int]]:
        """Index the edits. It is done late, because most texts mention nothing."""
        starts, ends, shifts = [], [], [0]
        for start, end, replacement in self._edits:
            starts.append(start - shifts[-1])
            ends.append(starts[-1] + len(replacement))
            shifts.append(end - ends[-1])
        return starts, ends, shifts


def replaced(
    text: str, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]
) -> Rewritten:
    """Rewrite each match of a pattern, and keep the way back."""
    edits = ((*match.span(), replace(match)) for match in pattern.finditer(text))
    return Rewritten(pattern.sub(replace, text), edits)


def without_overlaps(stretches: Iterable[tuple[int, int, Tag]]) -> list[tuple[int, int, Tag]]:
    """Sort stretches. Those that share a character become one, tagged as the leftmost and longest."""
    merged: list[tuple[int, int, Tag]] = []
    for start, end, tag in sorted(stretches, key=lambda one: (one[0], -one[1])):
        if merged and start < merged[-1][1]:
            start, earlier_end, tag = merged.pop()
            end = max(end, earlier_end)
        merged.append((start, end, tag))
    return merged


def with_replacements(text: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """Put each edit's text in place of its stretch. Stretches that overlap get one replacement."""
    pieces, copied = [], 0
    for start, end, replacement in without_overlaps(edits):
        pieces += [text[copied:start], replacement]
        copied = end
    return "".join([*pieces, text[copied:]])


_PLAIN = FoldingTable(PLAIN_FORMS)
_PLAIN_BYTES = bytes(ord(_PLAIN[byte]) if byte < 128 else byte for byte in range(256))
_NOT_ASCII = re.compile("[^\x00-\x7f]+")


def plain(text: str) -> str:
    """The text in one letter case and in `PLAIN_FORMS`, character for character."""
    if text.isascii():
        return text.translate(_PLAIN)
    # Other text is translated many times slower, so its ASCII is done apart.
    half_done = text.encode(errors="surrogatepass").translate(_PLAIN_BYTES)
    return _NOT_ASCII.sub(
        lambda run: run[0].translate(_PLAIN), half_done.decode(errors="surrogatepass")
    )


def usual(text: str) -> Rewritten:
    """Compose a text's accents, straighten its apostrophes, and shorten its white space.

    A run of white space becomes one space, or one line break if it holds several line breaks.
    """
    edits = list(_usual_edits(text))
    return Rewritten(with_replacements(text, edits), edits)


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
