"""Where a task's labels stand in some texts, in one form from either engine."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leaklens.corpus import Batch
from leaklens.counting.finder import Spans
from leaklens.items.kinds import Span

Integers = NDArray[np.int64]


@dataclass
class Mentions:
    """Every mention in some documents, as columns: by document, and each label's from the left."""

    lines: Sequence[int]
    """Each document's line in its shard."""
    encoded: Callable[[int], bytes | memoryview]
    """Gives a document in UTF-8."""
    documents: Integers
    starts: Integers
    ends: Integers
    """In characters of the document."""
    labels: Integers
    near_subjects: Callable[[], Iterator[tuple[Integers, Integers]]]
    """Gives, in pieces, pairs and those mentions of their objects that have the subject beside them."""
    _texts: dict[int, str] = field(default_factory=dict)

    def text(self, document: int) -> str:
        """Return a document's text, which is decoded when it is first wanted."""
        if document not in self._texts:
            self._texts[document] = str(self.encoded(document), "utf-8")
        return self._texts[document]

    def rows(self, chosen: Integers | slice = slice(None)) -> list[list[int]]:
        """List the document, start, end and label of the chosen mentions."""
        columns = (self.documents, self.starts, self.ends, self.labels)
        return list(np.column_stack([column[chosen] for column in columns]).tolist())

    def spans(self, document: int) -> Spans:
        """Return the mentions in one document, by label."""
        spans = defaultdict(list)
        own = slice(*np.searchsorted(self.documents, [document, document + 1]))
        for _, start, end, label in self.rows(own):
            spans[label].append(Span(start, end))
        return spans


class Locator(ABC):
    """An engine's search for a task's labels. Rows with the same two labels are one pair here."""

    subjects: Integers
    objects: Integers
    """Each pair's labels."""
    pair_of_row: Integers
    label_count: int

    @abstractmethod
    def read(self, batch: Batch) -> tuple[Sequence[int], Any]:
        """Return the lines and the texts of a batch's documents, as `locate` takes them."""

    @abstractmethod
    def locate(self, lines: Sequence[int], texts: Any) -> Mentions:
        """Find the labels in documents that a locator of the same engine has read."""

    @abstractmethod
    def labels_in(self, texts: list[str]) -> list[set[int]]:
        """Return the labels that each text mentions."""

    @cached_property
    def is_object(self) -> NDArray[np.bool_]:
        """For each label, whether it is some pair's object."""
        return np.bincount(self.objects, minlength=self.label_count) > 0

    @cached_property
    def pairs_of_object(self) -> dict[int, list[tuple[int, int]]]:
        """For each object's label, its pairs with their subjects' labels."""
        pairs = defaultdict(list)
        for pair, label in enumerate(self.objects.tolist()):
            pairs[label].append((pair, int(self.subjects[pair])))
        return dict(pairs)


def distinct_pairs(rows: Sequence[tuple[int, int]]) -> tuple[Integers, Integers, Integers]:
    """Return the subjects and objects of the distinct pairs of labels, and each row's pair."""
    subjects, objects = np.array(rows, np.int64).reshape(-1, 2).T
    _, first_rows, pair_of_row = np.unique(
        subjects << 32 | objects, return_index=True, return_inverse=True
    )
    return subjects[first_rows], objects[first_rows], pair_of_row


def first_of_each(groups: Integers) -> NDArray[np.bool_]:
    """Mark the items of a sorted array that differ from the one before."""
    first = np.ones(len(groups), np.bool_)
    first[1:] = groups[1:] != groups[:-1]
    return first
