"""Mentions as rows of an array: start and end in bytes, and the label's number."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from leaklens.counting.kernels.characters import count_characters
from leaklens.counting.kernels.compiling import Array, inlined, kernel

START, END, LABEL = range(3)
DOCUMENT_SHIFT = 32
"""A position is the document's index, shifted by this, plus the code points before it there."""


class Spelt(NamedTuple):
    """The labels of each spelling.

    Spelling i belongs to those from `bounds[i]` to `bounds[i + 1]`.
    """

    bounds: Array
    labels: Array


def build_spelt(spellings_of: Sequence[tuple[int, ...]]) -> Spelt:
    """Turn each label's spellings into each spelling's labels."""
    spellings = np.array([spelling for own in spellings_of for spelling in own], np.int64)
    labels = np.repeat(np.arange(len(spellings_of), dtype=np.int32), list(map(len, spellings_of)))
    return Spelt(
        np.cumsum([0, *np.bincount(spellings)]), labels[np.argsort(spellings, kind="stable")]
    )


def collected(search: Callable[[Array], int], expected: int) -> Array:
    """Run a kernel that fills rows and says how many there are; again if they did not fit."""
    rows = np.empty((expected, 3), np.int64)
    count = search(rows)
    if count > len(rows):
        rows = np.empty((count, 3), np.int64)
        search(rows)
    return rows[:count]


@inlined
def record(rows: Array, count: int, start: int, end: int, label: int) -> int:
    """Add a row if there is room, and return the new count.

    The rows are kept in the order of their starts, in which they nearly come already.
    """
    if count < len(rows):
        at = count
        while at > 0 and rows[at - 1, START] > start:
            for column in range(3):
                rows[at, column] = rows[at - 1, column]
            at -= 1
        rows[at, START], rows[at, END], rows[at, LABEL] = start, end, label
    return count + 1


def by_label(spelt: Spelt, found: Array, label_count: int) -> Array:
    """From spellings to their labels' mentions. Of those that overlap, the leftmost and longest."""
    room = int((spelt.bounds[found[:, LABEL] + 1] - spelt.bounds[found[:, LABEL]]).sum())
    rows = np.empty((room, 3), np.int64)
    return rows[: _by_label(spelt, found, np.zeros(label_count, np.int32), rows)]


@kernel
def _by_label(spelt: Spelt, found: Array, latest: Array, rows: Array) -> int:
    """Fill `rows` with the labels' mentions, and return how many there are.

    `latest` holds for each label how many rows there were after its last one.
    """
    count = 0
    for i in range(len(found)):
        start, end, spelling = found[i, START], found[i, END], found[i, LABEL]
        for link in range(spelt.bounds[spelling], spelt.bounds[spelling + 1]):
            label = spelt.labels[link]
            last = latest[label] - 1
            if last < 0 or start >= rows[last, END]:
                rows[count, START], rows[count, END], rows[count, LABEL] = start, end, label
                count += 1
                latest[label] = count
            elif start == rows[last, START]:
                rows[last, END] = max(end, rows[last, END])
    return count


@kernel
def locate(data: Array, starts: Array, mentions: Array, located: Array) -> int:
    """Copy mentions with positions in place of bytes, and return the greatest length."""
    document, at, position, longest = 0, starts[0], 0, 0
    for i in range(len(mentions)):
        start = mentions[i, START]
        while start >= starts[document + 1]:
            document += 1
            at, position = starts[document], document << DOCUMENT_SHIFT
        position += count_characters(data, at, start)
        at, length = start, count_characters(data, start, mentions[i, END])
        located[i, START], located[i, END] = position, position + length
        located[i, LABEL] = mentions[i, LABEL]
        longest = max(longest, length)
    return longest


@kernel
def add_counts(mentions: Array, counts: Array) -> None:
    """Add one to a label's count for each of its mentions."""
    for i in range(len(mentions)):
        counts[mentions[i, LABEL]] += 1
