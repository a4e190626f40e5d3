"""For context prompts: the `text` before one mention of each pair's object."""

import zlib
from functools import cache

import numpy as np
from numpy.typing import NDArray

from leaklens.attacks.places.choice import LowestRanks, Offer
from leaklens.base import seeded_rank
from leaklens.corpus import Batch
from leaklens.counting import Integers, Mentions, first_of_each

Ranks = NDArray[np.uint64]

_FAR = np.uint64(1 << 63)  # Added to the rank of a mention that has no subject near it.
_CHARACTERS_PER_TOKEN = 16  # Ample for any tokenizer.
_SPACE, _DELETE = b" \x7f"


class Contexts(LowestRanks):
    """Prefers a mention near the subject. One that opens its document has no context."""

    def offers(self, batch: Batch, mentions: Mentions) -> list[Offer]:
        checksums, blank_until = _checksums_and_indents(mentions)
        documents, starts, labels = mentions.documents, mentions.starts, mentions.labels
        usable = self.locator.is_object[labels] & (starts > blank_until[documents])
        ranks = mention_ranks(self.seed, checksums[documents], starts)

        anywhere = np.flatnonzero(usable)
        label_slots = self.first_label_slot + labels[anywhere]
        pieces = [self._best(label_slots, ranks[anywhere] + _FAR, anywhere)]
        for pairs, near in mentions.near_subjects():
            kept = usable[near]
            pieces.append(self._best(pairs[kept], ranks[near[kept]], near[kept]))
        slots, ranks, chosen = self._best(*map(np.concatenate, zip(*pieces, strict=True)))

        stored_ids = cache(batch.stored_ids)
        columns = (column.tolist() for column in (slots, ranks, documents[chosen], starts[chosen]))
        offers = []
        for slot, rank, document, end in zip(*columns, strict=True):
            text, stored = mentions.text(document), stored_ids(mentions.lines[document])
            while text[end - 1] == " ":
                end -= 1
            before = text[max(end - _CHARACTERS_PER_TOKEN * self.tokens, 0) : end]
            ids = stored.before(end, self.tokens) if stored else None
            offers.append(Offer(slot, rank, before, ids))
        return offers

    def _best(
        self, slots: Integers, ranks: Ranks, mentions: Integers
    ) -> tuple[Integers, Ranks, Integers]:
        """Keep the lowest rank for each slot, where it beats the one that the slot holds."""
        order = np.flatnonzero(ranks < self.ranks[slots])
        order = order[np.lexsort((ranks[order], slots[order]))]
        order = order[first_of_each(slots[order])]
        return slots[order], ranks[order], mentions[order]


def mention_ranks(seed: int, checksums: Ranks, starts: Integers) -> Ranks:
    """Hash a document's CRC-32 and a position in it to 63 bits, however the corpus is cut."""
    value = checksums << np.uint64(32) | starts.astype(np.uint64)
    value = value + np.uint64(seeded_rank(seed, "context"))
    # SplitMix64's finalizer.
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        value = (value ^ value >> np.uint64(shift)) * np.uint64(factor)
    ranks: Ranks = (value ^ value >> np.uint64(31)) >> np.uint64(1)
    return ranks


def _checksums_and_indents(mentions: Mentions) -> tuple[Ranks, Integers]:
    """Return the CRC-32 of each document with a mention, and how much white space opens it."""
    checksums = np.zeros(len(mentions.lines), np.uint64)
    indents = np.zeros(len(mentions.lines), np.int64)
    for document in mentions.documents[first_of_each(mentions.documents)].tolist():
        encoded = mentions.encoded(document)
        checksums[document] = zlib.crc32(encoded)
        if not _SPACE < encoded[0] < _DELETE:  # Most documents need not be decoded.
            text = mentions.text(document)
            indents[document] = len(text) - len(text.lstrip())
    return checksums, indents
