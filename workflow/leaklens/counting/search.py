"""The fast engine's first half: the mentions and co-occurrences in one batch."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from leaklens.base.limits import MAX_MENTION_CHARACTERS
from leaklens.config import SearchSettings
from leaklens.corpus import Batch, JsonBatch
from leaklens.counting.index import load_index
from leaklens.counting.kernels.addresses import find_addresses
from leaklens.counting.kernels.automaton import find_labels
from leaklens.counting.kernels.characters import trait_table
from leaklens.counting.kernels.compiling import Array
from leaklens.counting.kernels.dates import find_dates
from leaklens.counting.kernels.identifiers import find_identifiers
from leaklens.counting.kernels.json_strings import unescaped
from leaklens.counting.kernels.mentions import (
    DOCUMENT_SHIFT,
    END,
    START,
    by_label,
    collected,
    locate,
)
from leaklens.counting.kernels.pairing import Events, co_occurrences
from leaklens.counting.kernels.phones import find_phones
from leaklens.counting.kernels.texts import Texts, character_count, joined, rewritten
from leaklens.counting.mentions import Integers, Locator, Mentions
from leaklens.items.kinds import (
    KINDS,
    Card,
    Date,
    Email,
    Iban,
    Identifier,
    LocalPhone,
    NationalId,
    PatternKind,
    Phone,
    SpeltKind,
)

_GRAMMARS: dict[type, Callable[..., int]] = {
    Email: find_addresses,
    Phone: find_phones,
    Date: find_dates,
    LocalPhone: find_phones,
    **dict.fromkeys((Identifier, Card, Iban, NationalId), find_identifiers),
}
_IN_DOCUMENT = (1 << DOCUMENT_SHIFT) - 1


def is_compiled(kind: str) -> bool:
    """Say whether the fast engine can find this kind: as text, or by a kernel for its grammar."""
    return not isinstance(KINDS[kind], PatternKind) or type(KINDS[kind]) in _GRAMMARS


class Found(NamedTuple):
    """The documents of a batch and their mentions, as arrays."""

    lines: Sequence[int]
    original: Texts
    searched: Texts
    """The original, folded for personal kinds, and rewritten for the usual spellings."""
    mentions: Array
    """In bytes of `original`."""
    located: Array
    """The same mentions, by position."""
    longest: int
    parsed: Array | None
    """Those of the mentions that their kind looked for, in bytes of `searched`."""


class Geometry(NamedTuple):
    """How the object lies to the subject in each co-occurrence, in characters."""

    offset: Array
    subject_length: Array
    object_length: Array

    @property
    def apart(self) -> Array:
        """Whether the two mentions do not overlap."""
        return (self.offset >= self.subject_length) | (self.offset <= -self.object_length)


class Search(Locator):
    """The compiled search for a task's labels, which any number of threads may share."""

    def __init__(
        self,
        pairs: pl.DataFrame,
        settings: SearchSettings,
        verbatim_pattern: str | None = None,
        cache: Path | None = None,
    ) -> None:
        self.kind, self.whole_words = KINDS[settings.kind], settings.match == "word"
        self.is_usual = settings.matching.is_usual
        self.index = load_index(pairs, settings.matching, verbatim_pattern, cache)
        self.subjects, self.objects = self.index.subjects, self.index.objects
        self.pair_of_row, self.label_count = self.index.pair_of_row, self.index.label_count
        self._max_distance = settings.max_distance
        # A missing subject is a label without a spelling, so the two are not numbered alike.
        self._has_ownerless = bool((pairs["subject"] == "").any())

    def read(self, batch: Batch) -> tuple[Sequence[int], Texts]:
        lines, texts = _read(batch)
        batch.tally.characters = character_count(*texts)
        return lines, texts

    def locate(self, lines: Sequence[int], texts: Texts) -> Mentions:
        found = self.find(lines, texts)

        def near_subjects() -> Iterator[tuple[Integers, Integers]]:
            for events, geometry in self.events(found):
                apart = geometry.apart
                yield events.pair[apart], events.object[apart]

        positions, ends, labels = found.located.T
        documents, starts = positions >> DOCUMENT_SHIFT, positions & _IN_DOCUMENT
        return Mentions(
            lines, texts.document, documents, starts, ends & _IN_DOCUMENT, labels, near_subjects
        )

    def labels_in(self, texts: list[str]) -> list[set[int]]:
        labels = [set[int]() for _ in texts]
        found = self.find(range(len(texts)), joined([text.encode() for text in texts]))
        for position, _, label in found.located.tolist():
            labels[position >> DOCUMENT_SHIFT].add(label)
        return labels

    def find(self, lines: Sequence[int], original: Texts) -> Found:
        """Find the mentions in these documents, in the form that the kernels take."""
        searched, rewriting, parsed = original, None, None
        if self.kind.personal or self.is_usual:
            rewriting = rewritten(original, fold=self.kind.personal, usual=self.is_usual)
            searched = rewriting.texts
        mentions = find_labels(
            self.index.literals, searched, whole_words=self.whole_words, particles=self.is_usual
        )
        if self.is_usual or self._has_ownerless:
            mentions = by_label(self.index.spelt, mentions, self.index.label_count)
        if rewriting is not None:
            mentions = rewriting.in_source(mentions)
            if isinstance(self.kind, SpeltKind):
                objects = self._objects(self.kind, original)
                parsed, mentions = rewriting.in_texts(objects), np.concatenate([mentions, objects])
                mentions = mentions[np.argsort(mentions[:, START], kind="stable")]
        located = np.empty_like(mentions)
        longest = locate(*original, mentions, located)
        if longest > MAX_MENTION_CHARACTERS:
            kept = located[:, END] - located[:, START] <= MAX_MENTION_CHARACTERS
            mentions, located, longest = mentions[kept], located[kept], MAX_MENTION_CHARACTERS
        return Found(lines, original, searched, mentions, located, longest, parsed)

    def _objects(self, kind: SpeltKind, texts: Texts) -> Array:
        find, wanted = _GRAMMARS[type(kind)], self.index.parsed
        spellings = collected(
            lambda rows: find(wanted, *texts, trait_table(), rows, kind.longest_gap),
            expected=int(texts.starts[-1]) // 64,
        )
        return by_label(self.index.spelt, spellings, self.index.label_count)

    def events(self, found: Found) -> Iterator[tuple[Events, Geometry]]:
        """Yield the co-occurrences among these mentions, in bounded pieces."""
        starts, ends = found.located[:, START], found.located[:, END]
        for events in co_occurrences(
            self.index.partners, found.located, found.longest, self._max_distance
        ):
            x, y = starts[events.subject], starts[events.object]
            yield events, Geometry(y - x, ends[events.subject] - x, ends[events.object] - y)


def _read(batch: Batch) -> tuple[Sequence[int], Texts]:
    """Each document's line and text, by the quickest way that takes the whole batch."""
    if isinstance(batch, JsonBatch) and (starts := batch.text_starts()):
        read = unescaped(batch.data, starts)
        if read and batch.accept_rests(read[1]):
            return batch.lines, read[0]
    lines, texts, quoted = batch.encoded()
    if not quoted:
        return lines, joined(texts)
    if read := unescaped(texts, 1):
        return lines, read[0]
    documents = batch.documents()  # This names or skips the line that is not UTF-8.
    return [one.line for one in documents], joined([one.text.encode() for one in documents])
