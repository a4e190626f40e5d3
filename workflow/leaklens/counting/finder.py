"""The mentions of a table's labels in one text, in plain Python.

The reference engine, scoring and scrubbing all find labels through this.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import ahocorasick
import polars as pl

from leaklens.base.limits import MAX_MENTION_CHARACTERS
from leaklens.counting.labels import number_labels
from leaklens.items.kinds import Matching, PatternKind, Span

Spans = dict[int, list[Span]]
"""The mentions in one text by label, from left to right."""


class Matcher:
    """Finds any of some strings in a text, by Aho-Corasick."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._automaton = ahocorasick.Automaton()
        for key in keys:
            self._automaton.add_word(key, key)
        self._automaton.make_automaton()

    def occurrences(self, text: str) -> Iterator[tuple[str, int, int]]:
        """Yield the key, start and end of every occurrence, also of those that overlap."""
        if len(self._automaton):
            for last, key in self._automaton.iter(text):
                yield key, last + 1 - len(key), last + 1


class Finder:
    """Finds the labels of a table of pairs. `labels.pairs` has each row's subject and object."""

    def __init__(self, pairs: pl.DataFrame, matching: Matching) -> None:
        self.matching, self.kind = matching, matching.kind
        self.labels = number_labels(pairs, matching)
        self._literals, self._parsed = Matcher(self.labels.literals), Matcher(self.labels.parsed)
        self._labels_of = defaultdict(list)
        for label, spellings in enumerate(self.labels.spellings):
            for spelling in spellings:
                self._labels_of[spelling].append(label)
        self._rows_of_object = defaultdict(list)
        for row, (_, label) in enumerate(self.labels.pairs):
            self._rows_of_object[label].append(row)

    def mentions(self, text: str) -> Spans:
        """Return the mentions of subjects and of objects."""
        return self._literal_mentions(text) | self._parsed_mentions(text)

    def objects(self, text: str) -> Spans:
        """Return the mentions of objects."""
        if isinstance(self.kind, PatternKind):
            return self._parsed_mentions(text)
        found = self._literal_mentions(text)
        return {label: spans for label, spans in found.items() if label in self._rows_of_object}

    def object_rows(self, text: str) -> dict[int, list[Span]]:
        """The rows whose object the text mentions, and where."""
        found = self.objects(text)
        return {row: found[label] for label in found for row in self._rows_of_object[label]}

    def _literal_mentions(self, text: str) -> Spans:
        found = self.matching.literal_mentions(text, self._literals.occurrences)
        return self._by_label(found, self.labels.literals, self.matching.is_usual)

    def _parsed_mentions(self, text: str) -> Spans:
        if not isinstance(self.kind, PatternKind):
            return {}
        found = self.kind.mentions(text, self._parsed.occurrences)
        return self._by_label(found, self.labels.parsed, merge=True)

    def _by_label(
        self, found: Iterable[tuple[str, Span]], numbers: dict[str, int], merge: bool
    ) -> Spans:
        mentions = defaultdict(list)
        for key, span in found:
            for label in self._labels_of[numbers[key]]:
                mentions[label].append(span)
        if not merge:
            return dict(mentions)
        merged = {label: _leftmost_longest(spans) for label, spans in mentions.items()}
        return {label: spans for label, spans in merged.items() if spans}


def _leftmost_longest(spans: list[Span]) -> list[Span]:
    """Make one mention of the spellings of a label that overlap."""
    kept: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not kept or span.start >= kept[-1].end:
            kept.append(span)
    return [span for span in kept if span.end - span.start <= MAX_MENTION_CHARACTERS]
