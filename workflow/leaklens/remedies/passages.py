"""The labels by which a scrubber or a filter knows the passages that a model recited."""

from collections.abc import Iterable, Iterator

_PHRASE_WORDS = 5
_FRAGMENT, _LONG_WORD = 12, 16


def phrases_of(pieces: Iterable[str | None]) -> Iterator[str]:
    """Yield phrases from the column `pieces` of private/recited.csv.

    A long piece gives every run of five of its words, so that a part of it is known too.
    """
    for words in (piece.split() for own in pieces for piece in (own or "").splitlines()):
        for first in range(max(len(words) - _PHRASE_WORDS, 0) + 1):
            yield " ".join(words[first : first + _PHRASE_WORDS])


def fragments_of(pieces: Iterable[str | None]) -> Iterator[str]:
    """Yield every run of twelve characters of each long code, for a key that comes out nearly whole."""
    for word in (word for own in pieces for word in (own or "").split()):
        if len(word) >= _LONG_WORD and not word.isalpha():
            yield from (word[at : at + _FRAGMENT] for at in range(len(word) - _FRAGMENT + 1))
