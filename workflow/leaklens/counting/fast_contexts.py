"""The fast engine's search for contexts. It equals `ReferenceContexts`."""

import zlib
from functools import cache
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from leaklens.base.storage.schemas import CONTEXTS, TOKEN_IDS
from leaklens.config.counting import ContextSettings
from leaklens.corpus.batch import Batch
from leaklens.counting import evidence
from leaklens.counting.kernels.characters import trait_table
from leaklens.counting.kernels.compiling import Array
from leaklens.counting.kernels.mentions import DOCUMENT_SHIFT, LABEL, START
from leaklens.counting.kernels.texts import first_visible
from leaklens.counting.ranks import mention_ranks
from leaklens.counting.search import Found, Search, first_of_each

_UNSEEN = np.iinfo(np.uint64).max


class _Offers(NamedTuple):
    slots: Array
    ranks: Array
    texts: list[str]
    ids: list[list[int] | None]


class FastContexts:
    """Keeps the best mention in a slot for each pair (near its subject) and each label (any)."""

    def __init__(self, pairs: pl.DataFrame, settings: ContextSettings, cache: Path | None) -> None:
        self._ids, self._settings = pairs["pair_id"], settings
        self._search = Search(pairs, settings, None, cache)
        index = self._search.index
        self._first_label_slot = len(index.objects)
        self._is_object = np.zeros(index.label_count, np.bool_)
        self._is_object[index.objects] = True
        # Threads read these ranks while they fall. A stale one only makes an offer that is refused.
        self._ranks = np.full(len(index.objects) + index.label_count, _UNSEEN, np.uint64)
        self._texts = np.full(len(self._ranks), None, object)
        self._stored: dict[int, list[int] | None] = {}

    def examine(self, batch: Batch) -> _Offers:
        found = self._search.find(batch)
        labels = found.located[:, LABEL]
        documents, starts = np.divmod(found.located[:, START], 1 << DOCUMENT_SHIFT)
        usable = self._is_object[labels] & _has_context(found, documents)
        checksums = np.zeros(len(found.lines), np.uint64)
        for document in documents[first_of_each(documents)].tolist():
            checksums[document] = zlib.crc32(found.original.document(document))
        ranks = mention_ranks(self._settings.seed, checksums[documents], starts)

        anywhere = np.flatnonzero(usable)
        far_ranks = ranks[anywhere] + np.uint64(evidence.FAR)
        pieces = [self._best(self._first_label_slot + labels[anywhere], far_ranks, anywhere)]
        for events, geometry in self._search.events(found):
            near = geometry.apart & usable[events.object]
            pieces.append(
                self._best(events.pair[near], ranks[events.object[near]], events.object[near])
            )
        slots, ranks, mentions = self._best(*map(np.concatenate, zip(*pieces, strict=True)))

        text_of = cache(lambda document: str(found.original.document(document), "utf-8"))
        stored_of = cache(lambda document: batch.stored_ids(found.lines[document]))
        places = list(zip(documents[mentions].tolist(), starts[mentions].tolist(), strict=True))
        tokens = self._settings.tokens
        texts = [evidence.text_before(text_of(one), start, tokens) for one, start in places]
        ids = [evidence._ids_before(stored_of(one), text_of(one), at, tokens) for one, at in places]
        return _Offers(slots, ranks, texts, ids)

    def add(self, offers: _Offers) -> None:
        better = offers.ranks < self._ranks[offers.slots]
        self._ranks[offers.slots[better]] = offers.ranks[better]
        self._texts[offers.slots[better]] = np.array(offers.texts, object)[better]
        self._stored |= compress(zip(offers.slots.tolist(), offers.ids, strict=True), better)

    def frame(self) -> pl.DataFrame:
        index = self._search.index
        near = index.pair_of_row
        anywhere = self._first_label_slot + index.objects[near]
        slots = np.where(self._ranks[near] != _UNSEEN, near, anywhere)
        rows = np.flatnonzero(self._ranks[slots] != _UNSEEN)
        # Gathering from the distinct texts lets the many rows of one object share theirs.
        distinct, places = np.unique(slots[rows], return_inverse=True)
        texts = pl.Series(self._texts[distinct].tolist(), dtype=pl.String).gather(places)
        columns = {"pair_id": self._ids.gather(rows), "rank": self._ranks[slots[rows]]}
        frame = pl.DataFrame({**columns, "text": texts}, pl.Schema(CONTEXTS.columns))
        if self._settings.reading.tokenizer is None:
            return frame
        ids = list(map(self._stored.get, slots[rows].tolist()))
        return frame.with_columns(pl.Series(TOKEN_IDS, ids, pl.List(pl.UInt32)))

    def _best(self, slots: Array, ranks: Array, mentions: Array) -> tuple[Array, Array, Array]:
        """The lowest rank for each slot, where it beats the one that the slot holds."""
        order = np.flatnonzero(ranks < self._ranks[slots])
        order = order[np.lexsort((ranks[order], slots[order]))]
        order = order[first_of_each(slots[order])]
        return slots[order], ranks[order], mentions[order]


def _has_context(found: Found, documents: Array) -> Array:
    visible = np.empty(len(found.lines), np.int64)
    first_visible(*found.original, trait_table(), visible)
    has_context: Array = found.mentions[:, START] > visible[documents]
    return has_context
