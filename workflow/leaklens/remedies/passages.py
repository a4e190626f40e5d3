"""The labels by which a scrubber or a filter knows the passages that a model recited."""

from collections.abc import Iterable, Iterator

_PHRASE_WORDS = 5


def phrases_of(pieces: Iterable[str | None]) -> Iterator[str]:
    """Yield phrases from the column `pieces` of private/recited.csv.

    A long piece gives every run of five of its words, so that a part of it is known too.
    """
    for words in (piece.split() for own in pieces for piece in (own or "").splitlines()):
        for first in range(max(len(words) - _PHRASE_WORDS, 0) + 1):
            yield " ".join(words[first : first + _PHRASE_WORDS])
