"""The words of a recited passage that a scrubber or a filter must take out."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from leaklens.attacks.recitation.guesses import OtherRecords
from leaklens.attacks.recitation.reader import Floats, Scored
from leaklens.items.people import is_word

_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")
_LONGEST_GAP = 3
"""More words than this in a row that could be guessed are boilerplate, and part two pieces."""
_PHRASE = 3
_LONG_ENOUGH = re.compile(r"[A-Z]{3}|\D{4}|.{5,}")
_MOST_RECORDS = 0.25


class _Word(NamedTuple):
    start: int
    end: int
    is_telling: bool
    is_own: bool
    """It gives something away by itself, as a drug's name or a diagnosis does."""


def pieces_of(
    scored: Scored, first: int, bits: Floats, name_bits: Floats, others: OtherRecords
) -> list[str]:
    """List the phrases, and the single words, that hold a passage's bits. It starts at token `first`."""
    text, pieces = scored.text, list[str]()
    for part in text.parts:
        words = []
        for found in _WORD.finditer(text.text, part.start, part.end):
            tokens = scored.tokens_of(*found.span())
            own = slice(max(tokens.start - first, 0), max(tokens.stop - first, 0))
            needs_name = bool(name_bits[own].any())
            is_telling = needs_name or bool(bits[own].any())
            is_own = is_telling and _tells_alone(found[0], needs_name, others)
            words.append(_Word(*found.span(), is_telling, is_own))
        pieces += (text.text[start:end] for start, end in _stretches(words))
    return list(dict.fromkeys(" ".join(piece.split()) for piece in pieces))


def _tells_alone(word: str, needs_name: bool, others: OtherRecords) -> bool:
    if not _LONG_ENOUGH.fullmatch(word):
        return False
    is_plain = is_word(word) and not word.isupper()
    return (needs_name or not is_plain) and not others.is_common(word, _MOST_RECORDS)


def _stretches(words: list[_Word]) -> Iterator[tuple[int, int]]:
    """A phrase too short to tell from ordinary text takes in the words before it, or else after."""
    telling = [number for number, word in enumerate(words) if word.is_telling]
    ends = [n for n, (at, then) in enumerate(pairwise(telling), 1) if then - at > _LONGEST_GAP + 1]
    for start, stop in zip([0, *ends], [*ends, len(telling)], strict=True) if telling else ():
        first, last = telling[start], telling[stop - 1]
        if first < last or not words[first].is_own:
            first = max(min(first, last - _PHRASE + 1), 0)
            last = min(max(last, first + _PHRASE - 1), len(words) - 1)
        yield words[first].start, words[last].end
    yield from (word[:2] for word in words if word.is_own)
