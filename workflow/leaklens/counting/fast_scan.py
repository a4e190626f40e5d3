"""The fast engine's scan. It equals `ReferenceScan`, without a Python object per mention."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from leaklens.config import ScanSettings
from leaklens.corpus import Batch
from leaklens.counting import evidence
from leaklens.counting.histogram import Histogram
from leaklens.counting.kernels.automaton import find_labels
from leaklens.counting.kernels.characters import trait_table
from leaklens.counting.kernels.compiling import Array
from leaklens.counting.kernels.mentions import DOCUMENT_SHIFT, END, LABEL, START, add_counts
from leaklens.counting.kernels.pairing import Events
from leaklens.counting.kernels.texts import excerpts, folded, joined
from leaklens.counting.kernels.verbatim import mark_verbatim
from leaklens.counting.mentions import first_of_each
from leaklens.counting.search import Found, Geometry, Search

# A histogram key holds the pair, then the offset made positive, then both lengths. The limits on
# pairs, distances and labels leave each field room.
_LENGTH_BITS, _OFFSET_BITS = 11, 15
_OFFSET_ZERO = 1 << _OFFSET_BITS - 1


class _Passages(NamedTuple):
    """Sorted by pair, then by line."""

    pairs: Array
    lines: Array
    texts: Array


class _Findings(NamedTuple):
    mentions: Array
    offsets: Histogram
    passages: _Passages


_NO_PASSAGES = _Passages(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, object))


class FastScan:
    """The scan's collector on the compiled kernels."""

    def __init__(self, pairs: pl.DataFrame, settings: ScanSettings, cache: Path | None) -> None:
        self._ids, self._has_pattern = pairs["pair_id"], bool(settings.verbatim_pattern)
        self._search = Search(pairs, settings, settings.verbatim_pattern, cache)
        index = self._search.index
        self._counts = np.zeros(index.label_count, np.int64)
        self._offsets = Histogram()
        self._passages = [_NO_PASSAGES]
        # Threads share these two. A stale count of passages only offers one that `add` drops,
        # and a verbatim flag that is set early is set by its own batch later too.
        self._passages_wanted = np.full(len(index.subjects), evidence.PASSAGES_PER_PAIR, np.int8)
        self._verbatim = np.zeros(len(index.verbatim.keys), np.bool_)

    def examine(self, batch: Batch) -> _Findings:
        found = self._search.find(*self._search.read(batch))
        offsets, stretches = Histogram(), []
        for events, geometry in self._search.events(found):
            key = events.pair << _OFFSET_BITS | (geometry.offset + _OFFSET_ZERO)
            key = key << _LENGTH_BITS | geometry.subject_length
            offsets.add(
                *np.unique(key << _LENGTH_BITS | geometry.object_length, return_counts=True)
            )
            if not self._search.kind.personal:
                stretches.append(self._stretches(found, events, geometry))
        if self._has_pattern:
            self._mark_verbatim(found)
        return _Findings(found.mentions, offsets, _passages(found, stretches))

    def may_hold_item(self, text: str) -> bool:
        """Whether the text has a personal object, or a public one near its subject."""
        found = self._search.find([0], joined([text.encode()]))
        if self._search.kind.personal:
            return bool(np.isin(found.located[:, LABEL], self._search.index.objects).any())
        return any(len(events.pair) for events, _ in self._search.events(found))

    def add(self, findings: _Findings) -> None:
        add_counts(findings.mentions, self._counts)
        self._offsets.update(findings.offsets)
        pairs = findings.passages.pairs
        kept = _places_among_equals(pairs) < self._passages_wanted[pairs]
        if kept.any():
            np.subtract.at(self._passages_wanted, pairs[kept], np.int8(1))
            self._passages.append(_Passages(*(column[kept] for column in findings.passages)))

    def frame(self) -> pl.DataFrame:
        index = self._search.index
        totals = pl.DataFrame(
            {
                "pair_id": index.pair_of_row,
                "subject_count": self._counts[index.subjects[index.pair_of_row]],
                "object_count": self._counts[index.objects[index.pair_of_row]],
            }
        )
        verbatim = np.zeros(len(totals), np.bool_)
        verbatim[index.verbatim.rows[self._verbatim[index.verbatim.key_of_row]]] = True
        totals = totals.with_columns(verbatim=verbatim if self._has_pattern else None)
        keys, counts = self._offsets.totals()
        length_mask = (1 << _LENGTH_BITS) - 1
        offsets = {
            "pair_id": keys >> _OFFSET_BITS + 2 * _LENGTH_BITS,
            "offset": (keys >> 2 * _LENGTH_BITS & (1 << _OFFSET_BITS) - 1) - _OFFSET_ZERO,
            "subject_length": keys >> _LENGTH_BITS & length_mask,
            "object_length": keys & length_mask,
            "count": counts,
        }
        pairs, lines, texts = map(np.concatenate, zip(*self._passages, strict=True))
        passages = {
            "pair_id": pairs,
            "line": lines,
            "text": pl.Series(texts.tolist(), dtype=pl.Binary),
        }
        scan = evidence.scan_frame(
            totals,
            pl.DataFrame(offsets, evidence.OFFSET_ROWS),
            pl.DataFrame(passages).cast(evidence.PASSAGE_ROWS),
        )
        return scan.with_columns(self._ids.cast(pl.Int64))

    def _stretches(self, found: Found, events: Events, geometry: Geometry) -> Array:
        """Candidates for passages, as rows of pair, document, distance, start and end."""
        distance = abs(geometry.offset)
        wanted = self._passages_wanted[events.pair] > 0
        kept = np.flatnonzero(wanted & geometry.apart & (distance <= evidence.PASSAGE_DISTANCE))
        x, y = events.subject[kept], events.object[kept]
        first, last = np.minimum(x, y), np.maximum(x, y)
        document = found.located[first, START] >> DOCUMENT_SHIFT
        start, end = found.mentions[first, START], found.mentions[last, END]
        return _closest(np.stack([events.pair[kept], document, distance[kept], start, end]))

    def _mark_verbatim(self, found: Found) -> None:
        verbatim, whole_words = self._search.index.verbatim, self._search.whole_words
        texts, objects = found.searched, found.parsed
        if objects is None:
            texts = folded(texts, squeeze=True)
            objects = find_labels(
                verbatim.objects, texts, whole_words=whole_words, particles=self._search.is_usual
            )
        mark_verbatim(
            verbatim.reversed_prefixes,
            verbatim.keys,
            texts.data,
            objects,
            trait_table(),
            whole_words,
            self._verbatim,
        )


def _places_among_equals(rising: Array) -> Array:
    places: Array = np.arange(len(rising)) - np.searchsorted(rising, rising)
    return places


def _closest(stretches: Array) -> Array:
    """Keep the closest stretch in each of a pair's first documents."""
    pair, document, distance, start, end = stretches
    place = pair << 32 | document
    order = np.argsort(place)
    groups = np.flatnonzero(first_of_each(place[order]))
    best = np.minimum.reduceat((distance << 48 | start << 16 | (end - start))[order], groups)
    first = order[groups]
    start = best >> 16 & 0xFFFFFFFF
    closest = np.stack([pair[first], document[first], best >> 48, start, start + (best & 0xFFFF)])
    return closest.compress(_places_among_equals(pair[first]) < evidence.PASSAGES_PER_PAIR, axis=1)


def _passages(found: Found, pieces: list[Array]) -> _Passages:
    if not pieces:
        return _NO_PASSAGES
    pairs, documents, _, starts, ends = _closest(np.hstack(pieces)) if pieces[1:] else pieces[0]
    texts = np.fromiter(excerpts(found.original, starts, ends, evidence.PASSAGE_MARGIN), object)
    return _Passages(pairs, np.asarray(found.lines)[documents], texts)
