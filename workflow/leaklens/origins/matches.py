"""The longest stretches that a text shares with the corpus, word for word.

A match of 2n - 1 units holds one of the text's blocks of n, so only the blocks are searched for, and
each mention of one is then extended as far as the two texts agree.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from os.path import commonprefix
from typing import NamedTuple

from leaklens.counting.places import Mention, Wanted

_LONGEST_BLOCK = 120
# A rule of dashes stands in every other document, and at each of its characters.
_FEWEST_DIFFERENT_CHARACTERS = 4


class Text(NamedTuple):
    text: str
    bounds: Sequence[int]
    """Where each of its units, tokens or words, starts, and where the last one ends."""

    def units_within(self, start: int, end: int) -> range:
        return range(bisect_left(self.bounds, start), bisect_right(self.bounds, end) - 1)


class Match(NamedTuple):
    text: int
    first: int
    stop: int
    """In units."""


class Matcher:
    def __init__(self, texts: Sequence[Text], shortest: int) -> None:
        """`shortest` is the fewest units that make a match."""
        self._texts, self._shortest = texts, shortest
        self._starts: dict[str, list[tuple[int, int]]] = {}
        size = (shortest + 1) // 2
        for number, (text, bounds) in enumerate(texts):
            for start, end in zip(bounds[::size], bounds[size::size], strict=False):
                block = text[start:end][:_LONGEST_BLOCK]
                if len(set(block)) >= _FEWEST_DIFFERENT_CHARACTERS and not block.isspace():
                    self._starts.setdefault(block, []).append((number, start))
        self.wanted = [Wanted(block, "fact", "substring", "exact") for block in self._starts]

    def matches(self, block: int, mention: Mention) -> Iterator[Match]:
        document, at = mention.document, mention.start
        for number, start in self._starts[self.wanted[block].label]:
            text = self._texts[number].text
            after = len(commonprefix([text[start:], document[at : at + len(text)]]))  # noqa: RUF071
            before = document[max(at - start, 0) : at]
            back = len(commonprefix([text[:start][::-1], before[::-1]]))  # noqa: RUF071
            units = self._texts[number].units_within(start - back, start + after)
            if len(units) >= self._shortest:
                yield Match(number, units.start, units.stop)


def units_covered(matches: Iterable[Match]) -> int:
    return len({(match.text, unit) for match in matches for unit in range(match.first, match.stop)})
