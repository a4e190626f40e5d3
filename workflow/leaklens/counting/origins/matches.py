"""The longest stretches that a text shares with the corpus, word for word.

A match of 2n - 1 units holds n overlapping blocks of n. Only the one with the lowest hash is searched
for (winnowing), so texts that share a passage share its blocks. Each mention of a block is then
extended as far as the two texts agree.
"""

import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from leaklens.corpus import utf8
from leaklens.counting.places import Mention, Wanted

_LONGEST_BLOCK = 120
# A rule of dashes stands in every other document, and at each of its characters.
_FEWEST_DIFFERENT_CHARACTERS = 4


class Text(NamedTuple):
    """A text that is looked for in the corpus."""

    text: str
    bounds: Sequence[int]
    """Where each of its units, tokens or words, starts, and where the last one ends."""

    def units_within(self, start: int, end: int) -> range:
        """The units that lie wholly between two characters."""
        return range(bisect_left(self.bounds, start), bisect_right(self.bounds, end) - 1)


class Match(NamedTuple):
    """A stretch of one of the texts that the corpus holds too."""

    text: int
    first: int
    stop: int
    """In units."""


class Matcher:
    """Chooses the blocks to search for, and extends their mentions to matches."""

    def __init__(self, texts: Sequence[Text], shortest: int) -> None:
        """`shortest` is the fewest units that make a match."""
        self._texts, self._shortest = texts, shortest
        self._starts: dict[str, list[tuple[int, int]]] = {}
        for number, text in enumerate(texts):
            for start, block in _chosen_blocks(text, shortest):
                self._starts.setdefault(block, []).append((number, start))
        self.wanted = [Wanted(block, "fact", "substring", "exact") for block in self._starts]
        self._sides: dict[int, tuple[_Side, _Side]] = {}
        self._met: set[object] = set()

    def matches(self, block: int, mention: Mention) -> Iterator[Match]:
        """Yield the matches round one mention of a block.

        A copy gives none again: that is a mention which agrees with the texts as an earlier one
        did.
        """
        starts, document, at = (
            self._starts[self.wanted[block].label],
            mention.document,
            mention.start,
        )
        if block not in self._sides:
            texts = [(self._texts[number].text, start) for number, start in starts]
            self._sides[block] = (
                _Side(text[start:] for text, start in texts),
                _Side(text[:start][::-1] for text, start in texts),
            )
        ahead, behind = self._sides[block]
        after = document[at : at + ahead.longest]
        before = document[max(at - behind.longest, 0) : at][::-1]
        if (agreement := (block, ahead.nearest(after), behind.nearest(before))) in self._met:
            return
        self._met.add(agreement)
        for number, start in starts:
            text = self._texts[number]
            back, on = _shared(text.text[:start][::-1], before), _shared(text.text[start:], after)
            if len(units := text.units_within(start - back, start + on)) >= self._shortest:
                yield Match(number, units.start, units.stop)


class _Side:
    """What the texts have on one side of a block, read away from it."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._sorted = sorted(set(texts))
        self.longest = max(map(len, self._sorted))

    def nearest(self, other: str) -> tuple[int, int]:
        """How far the closest text agrees with this one, and which it is. That settles all others."""
        place = bisect_left(self._sorted, other)
        neighbours = range(max(place - 1, 0), min(place + 1, len(self._sorted)))
        return max((_shared(self._sorted[one], other), one) for one in neighbours)


def _shared(one: str, other: str) -> int:
    """The length of their common start."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


def _chosen_blocks(text: Text, shortest: int) -> list[tuple[int, str]]:
    size = (shortest + 1) // 2
    ranked: list[tuple[int, int, str] | None] = []
    for start, end in zip(text.bounds, text.bounds[size:], strict=False):
        block = text.text[start:end][:_LONGEST_BLOCK]
        is_rare = len(set(block)) >= _FEWEST_DIFFERENT_CHARACTERS and not block.isspace()
        ranked.append((zlib.crc32(utf8(block)), start, block) if is_rare else None)
    width = shortest - size + 1
    windows = (ranked[first : first + width] for first in range(len(ranked) - width + 1))
    lowest = {min(filter(None, window)) for window in windows if any(window)}
    return sorted((start, block) for _, start, block in lowest)


def units_covered(matches: Iterable[Match]) -> int:
    """Count the units that lie in any of the matches."""
    return len({(match.text, unit) for match in matches for unit in range(match.first, match.stop)})
