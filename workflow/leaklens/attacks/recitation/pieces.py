"""The words of a recited passage that a scrubber or a filter must take out."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from leaklens.attacks.recitation.guesses import OtherRecords
from leaklens.attacks.recitation.reader import Floats, Scored
from leaklens.attacks.recitation.texts import Place
from leaklens.items.people import is_word

_WORD = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")
_LONGEST_GAP = 3
"""More words than this in a row that could be guessed are boilerplate, and part two pieces."""
_PHRASE = 3
_SENTENCE_END = re.compile(r"[.!?](?![^\s<])|\n")
_LONG_ENOUGH = re.compile(r"[A-Z]{3}|\D{4}|.{5,}")
_ENGLISH = 0.4  # Of a turn's words, so many are in the dictionary.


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
    # Whoever gets the pieces knows the items too, but not what is nearly one.
    given = (p for p in (*text.mentions, *text.measured) if _is_given(scored, p))
    in_items = {at for start, end, _ in given for at in range(start, end)}
    last = _end_of_sentence(scored, first + len(bits))
    for part in text.parts:
        found = list(_WORD.finditer(text.text, part.start, part.end))
        is_english = sum(is_word(one[0]) for one in found) >= _ENGLISH * len(found)
        words = []
        for word in found:
            tokens = scored.tokens_of(*word.span())
            own = slice(max(tokens.start - first, 0), max(tokens.stop - first, 0))
            is_free = first < tokens.stop <= last and word.start() not in in_items
            is_odd = is_english and (word[0].isupper() or not is_word(word[0]))
            # A diagnosis has no bits of its own after its drug, and tells as much.
            is_rare = (
                is_free and bool(_LONG_ENOUGH.fullmatch(word[0])) and not others.is_common(word[0])
            )
            is_telling = is_rare or (
                word.start() not in in_items and bool((bits + name_bits)[own].any())
            )
            is_own = is_rare and (is_odd or bool(name_bits[own].any()))
            words.append(_Word(*word.span(), is_telling, is_own))
        pieces += (text.text[start:end] for start, end in _stretches(words))
    return list(dict.fromkeys(" ".join(piece.split()) for piece in pieces))


def _is_given(scored: Scored, place: Place) -> bool:
    """Whether the model goes on with all of an item, once it has begun."""
    return bool(scored.is_given[scored.tokens_of(place.start, place.end)][1:].all())


def _end_of_sentence(scored: Scored, token: int) -> int:
    """The token after those that the model goes on to give, within the sentence."""
    text = scored.text.text
    while token < len(scored.tokens) and scored.is_given[token]:
        if _SENTENCE_END.match(text, int(scored.starts[token])):
            break
        token += 1
    return token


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
