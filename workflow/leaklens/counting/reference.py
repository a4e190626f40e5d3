"""The reference engine: docs/method.md in plain Python, on pyahocorasick."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from leaklens.base.text import is_mention, splits_word, squeeze
from leaklens.config import ScanSettings, SearchSettings
from leaklens.corpus import Batch, Document
from leaklens.counting import evidence
from leaklens.counting.finder import Finder, Matcher, Spans
from leaklens.counting.labels import check_countable, verbatim_cases
from leaklens.counting.mentions import Integers, Locator, Mentions, distinct_pairs
from leaklens.items.kinds import PatternKind, Span, usual


class ReferenceSearch(Locator):
    """The mentions and co-occurrences in one document at a time."""

    def __init__(self, pairs: pl.DataFrame, settings: SearchSettings) -> None:
        self.finder, self._max_distance = Finder(pairs, settings.matching), settings.max_distance
        self.subjects, self.objects, self.pair_of_row = distinct_pairs(self.finder.labels.pairs)
        self.label_count = len(self.finder.labels)
        self._rows_of_subject = defaultdict(list)
        for row, (subject, _) in enumerate(self.finder.labels.pairs):
            self._rows_of_subject[subject].append(row)

    def read(self, batch: Batch) -> tuple[list[int], list[str]]:
        documents = batch.documents()
        return [one.line for one in documents], [one.text for one in documents]

    def locate(self, lines: Sequence[int], texts: list[str]) -> Mentions:
        found = list(map(self.finder.mentions, texts))
        rows = [
            (document, *span, label)
            for document, own in enumerate(found)
            for label, spans in own.items()
            for span in spans
        ]

        def near_subjects() -> Iterator[tuple[Integers, Integers]]:
            numbers = {mention: number for number, mention in enumerate(rows)}
            for document, own in enumerate(found):
                near = {
                    (self.pair_of_row[row], numbers[document, *y, self.finder.labels.pairs[row][1]])
                    for row, x, y in self.co_occurrences(own)
                    if not _overlap(x, y)
                }
                if near:
                    pairs, mentions = np.array(list(near), np.int64).T
                    yield pairs, mentions

        documents, starts, ends, labels = np.array(rows, np.int64).reshape(-1, 4).T
        return Mentions(
            lines, lambda at: texts[at].encode(), documents, starts, ends, labels, near_subjects
        )

    def labels_in(self, texts: list[str]) -> list[set[int]]:
        return [set(self.finder.mentions(text)) for text in texts]

    def co_occurrences(self, mentions: Spans) -> Iterator[tuple[int, Span, Span]]:
        """Yield (row, subject, object) for all that is close enough by either kind of distance."""
        limit = self._max_distance
        longest = max((x.end - x.start for spans in mentions.values() for x in spans), default=0)
        for label, subjects in mentions.items():
            for row in self._rows_of_subject.get(label, ()):
                objects = mentions.get(self.finder.labels.pairs[row][1], [])
                for x in subjects if objects else ():
                    first = bisect_left(objects, (x.start - limit - longest,))
                    last = bisect_right(objects, (x.end + limit + 1,))
                    for y in objects[first:last]:
                        gap = min(abs(x.end - y.start), abs(y.end - x.start))
                        if min(abs(x.start - y.start), gap) <= limit:
                            yield row, x, y


def _overlap(x: Span, y: Span) -> bool:
    return x.start < y.end and y.start < x.end


class _Verbatim:
    """The rows whose filled-in pattern stands just before a mention of their object."""

    def __init__(self, pairs: pl.DataFrame, finder: Finder, pattern: str) -> None:
        self._finder, self._match = finder, finder.matching.match
        self._is_usual = finder.matching.is_usual
        self._cases_of_prefix = defaultdict(list)
        for row, prefix, label in verbatim_cases(pairs, finder.matching, pattern).iter_rows():
            self._cases_of_prefix[prefix].append((row, label))
        self._matcher = Matcher(self._cases_of_prefix)

    def rows(self, original: str, mentions: Spans) -> Iterator[int]:
        text = self._squeezed(original)
        is_parsed = isinstance(self._finder.kind, PatternKind)
        places = self._squeezed_places(original, mentions) if is_parsed else set()
        for prefix, start, end in self._matcher.occurrences(text):
            if self._match == "word" and splits_word(text, start):
                continue
            at = end + text.startswith(" ", end)
            for row, label in self._cases_of_prefix[prefix]:
                if is_parsed:
                    if (at, self._finder.labels.pairs[row][1]) in places:
                        yield row
                elif text.startswith(label, at) and is_mention(
                    text, at, at + len(label), self._match, particles=self._is_usual
                ):
                    yield row

    def _squeezed(self, text: str) -> str:
        return squeeze(usual(text).text if self._is_usual else text)

    def _squeezed_places(self, text: str, mentions: Spans) -> set[tuple[int, int]]:
        """(start in the squeezed text, label) for each object that its kind found."""
        first = len(self._finder.labels.literals)
        objects = [label for label in mentions if self._finder.labels.spellings[label][0] >= first]
        starts = [(x.start, label) for label in objects for x in mentions[label]]
        found, done, squeezed = set(), 0, 0
        for start, label in sorted(starts):
            squeezed += len(self._squeezed(text[done:start]))
            done = start
            found.add((squeezed, label))
        return found


class ReferenceScan:
    """The scan's collector in plain Python, which `FastScan` must equal."""

    def __init__(self, pairs: pl.DataFrame, settings: ScanSettings) -> None:
        self._ids: list[int] = pairs["pair_id"].to_list()
        check_countable(pairs)
        self._search = ReferenceSearch(pairs, settings)
        self._finder = self._search.finder
        pattern = settings.verbatim_pattern
        self._verbatim = pattern and _Verbatim(pairs, self._finder, pattern)
        self._verbatim_rows: set[int] = set()
        self._counts: Counter[int] = Counter()
        self._offsets: Counter[tuple[int, int, int, int]] = Counter()
        self._passages: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)

    def examine(self, batch: Batch) -> list[Document]:
        return batch.documents()

    def add(self, documents: list[Document]) -> None:
        for document in documents:
            mentions = self._finder.mentions(document.text)
            for label, spans in mentions.items():
                self._counts[label] += len(spans)
            closest: dict[int, tuple[int, int, int]] = {}
            for row, x, y in self._search.co_occurrences(mentions):
                self._offsets[row, y.start - x.start, x.end - x.start, y.end - y.start] += 1
                if not _overlap(x, y):
                    stretch = abs(y.start - x.start), min(x.start, y.start), max(x.end, y.end)
                    closest[row] = min(stretch, closest.get(row, stretch))
            if not self._finder.kind.personal:
                self._keep_passages(document, closest)
            if self._verbatim:
                self._verbatim_rows.update(self._verbatim.rows(document.text, mentions))

    def _keep_passages(self, document: Document, closest: dict[int, tuple[int, int, int]]) -> None:
        for row, (distance, start, end) in closest.items():
            kept = self._passages[row]
            if distance <= evidence.PASSAGE_DISTANCE and len(kept) < evidence.PASSAGES_PER_PAIR:
                margin = evidence.PASSAGE_MARGIN
                kept.append((document.line, document.text[max(start - margin, 0) : end + margin]))

    def frame(self) -> pl.DataFrame:
        ids, pairs = self._ids, self._finder.labels.pairs
        verbatim = [row in self._verbatim_rows for row in range(len(ids))]
        totals = pl.DataFrame(
            {
                "pair_id": pl.Series(ids, dtype=pl.Int64),
                "subject_count": [self._counts[label] for label, _ in pairs],
                "object_count": [self._counts[label] for _, label in pairs],
                "verbatim": verbatim if self._verbatim else [None] * len(ids),
            }
        )
        offsets = [(ids[row], *key, n) for (row, *key), n in sorted(self._offsets.items())]
        passages = [(ids[row], *one) for row, kept in self._passages.items() for one in kept]
        return evidence.scan_frame(
            totals,
            pl.DataFrame(offsets, evidence.OFFSET_ROWS, orient="row"),
            pl.DataFrame(passages, evidence.PASSAGE_ROWS, orient="row"),
        )
