"""For ranking in the corpus: the pieces between the mentions of a pair's object, as JSON `text`."""

import json
from collections.abc import Iterable, Iterator

import numpy as np

from leaklens.attacks.places.choice import HASH_BITS, LowestRanks, Offer
from leaklens.base import seeded_rank
from leaklens.base.text import splits_word
from leaklens.corpus import Batch
from leaklens.counting import Mentions
from leaklens.items.kinds import Span

CHARACTERS_PER_TOKEN = 4
"""Corpus text is cut by characters, so that every model and the control read the same."""


class Blanks(LowestRanks):
    """Prefers text with the subject in it. Other text says nothing of an object that is shared."""

    def offers(self, batch: Batch, mentions: Mentions) -> Iterator[Offer]:
        reach = self.tokens * CHARACTERS_PER_TOKEN
        with_objects = mentions.documents[self.locator.is_object[mentions.labels]]
        for document in np.unique(with_objects).tolist():
            text, found = mentions.text(document), mentions.spans(document)
            draw = seeded_rank(self.seed, text) % 2**HASH_BITS
            for label, spans in found.items():
                holders = self.locator.pairs_of_object.get(label, [])
                for pair, subject in holders:
                    near = _first_near(spans, found[subject], reach) if subject in found else None
                    rank = (near is None) << HASH_BITS | draw
                    if (near or len(holders) == 1) and rank < self.ranks[pair]:
                        parts = _pieces(text, spans, near or spans[0], reach)
                        if any(part.strip() for part in parts):
                            yield Offer(pair, rank, json.dumps(parts))


def _first_near(spans: list[Span], names: list[Span], reach: int) -> Span | None:
    remaining = iter(names)
    name = next(remaining, None)
    for span in spans:
        while name and name.start < span.start - reach:
            name = next(remaining, None)
        if name and name.end <= span.end + reach:
            return span
    return None


def _pieces(text: str, spans: list[Span], centre: Span, reach: int) -> list[str]:
    start, end = max(centre.start - reach, 0), min(centre.end + reach, len(text))
    while start < centre.start and splits_word(text, start):
        start += 1
    while end > centre.end and splits_word(text, end):
        end -= 1
    return list(between(text, [s for s in spans if s.end > start and s.start < end], start, end))


def between(text: str, spans: Iterable[Span], start: int, end: int) -> Iterator[str]:
    """Yield the pieces of `text[start:end]` between the spans. Spans that overlap make one gap."""
    for number, span in enumerate(sorted(spans)):
        if span.start >= start or not number:
            yield text[start : span.start]
        start = max(start, span.end)
    yield text[start:end]
