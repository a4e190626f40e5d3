"""Aho-Corasick over UTF-8: a dense table for the labels' first bytes, a trie for the rest.

A table for whole labels would spend nearly all its rows on tails that the text seldom reaches.
Here a label that is longer than the table is deep is finished in the trie.

A state is the offset of its row in the table. Rows are shifted so that a state's lowest bits say
whether a label, or a prefix with a tail in the trie, ends in it. A row's first columns describe
the longest such hit, and each further one holds the next state for one class of bytes.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from leaklens.counting.kernels.characters import (
    ascii_letters,
    ends_in_hangul,
    splits_word,
    trait_table,
)
from leaklens.counting.kernels.compiling import Array, inlined, kernel
from leaklens.counting.kernels.mentions import collected, record
from leaklens.counting.kernels.texts import Texts
from leaklens.counting.kernels.trie import (
    CHILDREN,
    FIRST_CHILD,
    NONE,
    ROOT,
    VALUE,
    Trie,
    build_trie,
    child,
    value_of,
)
from leaklens.counting.kernels.vectors import WIDTH, first_set, items_with, prefetch

MAX_DEPTH = 12
MAX_TABLE_BYTES = 2**29

# Each step needs the one before it and may miss the cache, so the text is cut into lanes that
# advance in turns. A lane starts early by more than the table's depth, to be in the right state.
LANES, LANE_BYTES, RUN_UP = 192, 5 * WIDTH, 16
_STEPS = RUN_UP + LANE_BYTES

_START_STATE = 0
_LABEL_ENDS, _TAIL_STARTS = 1, 2
_HIT = _LABEL_ENDS | _TAIL_STARTS
_LABEL, _TAIL, _DEPTH, _SHORTER_HIT, _OTHER_CLASS, _OTHER_WORD_CLASS = range(6)
_ITEMS_IN_CACHE_LINE = 16


class Automaton(NamedTuple):
    """The table of states, and the trie in which long labels are finished."""

    table: Array
    classes: Array
    """Each byte's column."""
    trie: Trie


def build_automaton(labels: Mapping[bytes, int], *, whole_words: bool) -> Automaton:
    """Build the automaton for these labels, with a table as deep as its memory allows."""
    trie = build_trie(labels)
    in_word = np.array([whole_words and bytes([byte]).isalnum() for byte in range(256)])
    levels, classes = [np.array([ROOT])], np.zeros(0, np.uint8)
    uses = np.zeros(256, np.int64)
    for depth in range(1, MAX_DEPTH + 1):
        level = _children(trie, levels[-1])
        uses += np.bincount(trie.edges[level], minlength=256)
        deeper = _byte_classes(uses, in_word)
        states = 1 + sum(map(len, levels)) + len(level)
        if depth > 1 and 4 * states * _row_width(deeper) > MAX_TABLE_BYTES:
            break
        levels, classes = [*levels, level], deeper
    nodes, width = np.concatenate(levels), _row_width(classes)
    depths = np.repeat(np.arange(len(levels)), [len(level) for level in levels])
    automaton = Automaton(np.zeros((len(nodes) + 1) * width, np.int32), classes, trie)
    _fill_table(automaton, nodes, depths, in_word, width, np.zeros((len(nodes), 2), np.int64))
    return automaton


def _children(trie: Trie, parents: Array) -> Array:
    first, count = trie.nodes[parents, FIRST_CHILD], trie.nodes[parents, CHILDREN]
    children: Array = np.repeat(first - (count.cumsum() - count), count) + np.arange(count.sum())
    return children


def _byte_classes(uses: Array, in_word: Array) -> Array:
    """Give each byte its column of the table.

    Frequent bytes get neighbouring columns, so that a row's busy part fills few cache lines.
    """
    classes = np.where(in_word, _OTHER_WORD_CLASS, _OTHER_CLASS).astype(np.uint8)
    used = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
    classes[used] = _OTHER_WORD_CLASS + 1 + np.arange(len(used))  # UTF-8 has 243 kinds of byte.
    return classes


def _row_width(classes: Array) -> int:
    needed = int(classes.max()) + 1 + _HIT
    return needed + -needed % _ITEMS_IN_CACHE_LINE


@kernel
def _fill_table(
    automaton: Automaton, nodes: Array, depths: Array, in_word: Array, width: int, links: Array
) -> None:
    """Fill a row for each node, breadth first. `links` holds each one's state and failure state.

    The last row is the state inside a word in which no label began. It has no way into the trie
    until the word ends, so most steps read only that row and the start's.
    """
    table, classes, trie = automaton
    word_state, born = len(nodes) * width, 1
    for byte in range(256):
        table[_START_STATE + classes[byte]] = word_state if in_word[byte] else _START_STATE
    for i in range(len(nodes)):
        node, state, failure = nodes[i], links[i, 0], links[i, 1]
        for column in range(width - _HIT):
            table[state + column] = table[failure + column]
        label, tail = trie.nodes[node, VALUE], _tail(trie, nodes, depths, i)
        if label != NONE or tail != NONE:
            table[state + _LABEL], table[state + _TAIL] = label, tail
            table[state + _DEPTH], table[state + _SHORTER_HIT] = depths[i], failure
        for _ in range(trie.nodes[node, CHILDREN] if depths[i] < depths[-1] else 0):
            cell = state + classes[trie.edges[nodes[born]]]
            hits = table[cell] & _HIT
            hits |= _LABEL_ENDS * (trie.nodes[nodes[born], VALUE] != NONE)
            hits |= _TAIL_STARTS * (_tail(trie, nodes, depths, born) != NONE)
            links[born, 0], links[born, 1] = born * width + hits, table[cell]
            table[cell] = links[born, 0]
            born += 1
        if node == ROOT:
            for byte in range(256):
                column = classes[byte]
                table[word_state + column] = word_state if in_word[byte] else table[column]


@inlined
def _tail(trie: Trie, nodes: Array, depths: Array, i: int) -> int:
    goes_deeper = depths[i] == depths[-1] and trie.nodes[nodes[i], CHILDREN] > 0
    return int(nodes[i]) if goes_deeper else NONE


def find_labels(
    automaton: Automaton, texts: Texts, *, whole_words: bool, particles: bool = False
) -> Array:
    """Every mention, in the order of their starts. `particles` is that of `text.is_mention`."""
    scratch = _Scratch(
        np.empty(LANES, np.uint32),
        np.empty(LANES * _STEPS, np.uint32),
        np.empty((LANES * LANE_BYTES, 2), np.int32),
    )
    return collected(
        lambda rows: _find(automaton, *texts, trait_table(), whole_words, particles, scratch, rows),
        expected=int(texts.starts[-1]) // 16,
    )


class _Scratch(NamedTuple):
    cells: Array
    """Where in the table each lane's next state is."""
    trace: Array
    """The state after each step of each lane."""
    hits: Array
    """Rows of (end, state)."""


@kernel
def _find(
    automaton: Automaton,
    data: Array,
    starts: Array,
    traits: Array,
    whole_words: bool,
    particles: bool,
    scratch: _Scratch,
    rows: Array,
) -> int:
    table, count = automaton.table, 0
    for stretch in range(starts[0], starts[-1], LANES * LANE_BYTES):
        _run_lanes(automaton, data[stretch - RUN_UP :], scratch)
        for hit in range(_gather_hits(table, data, stretch, whole_words, scratch)):
            state = int(scratch.hits[hit, 1])
            while state & _HIT:
                end = int(scratch.hits[hit, 0])
                start, label = end - table[state + _DEPTH], int(table[state + _LABEL])
                node, state = int(table[state + _TAIL]), int(table[state + _SHORTER_HIT])
                while True:
                    # The table knows only ASCII's words, so both ends are checked in full here.
                    if label != NONE and (
                        not whole_words or _is_word(data, start, end, traits, particles)
                    ):
                        count = record(rows, count, start, end, label)
                    node, end = child(automaton.trie, node, int(data[end])), end + 1
                    if node == NONE:
                        break
                    label = value_of(automaton.trie, node)
    return count


@inlined
def _is_word(data: Array, start: int, end: int, traits: Array, particles: bool) -> bool:
    if splits_word(data, end, traits) and not (particles and ends_in_hangul(data, end, traits)):
        return False
    return not splits_word(data, start, traits)


@inlined
def _run_lanes(automaton: Automaton, data: Array, scratch: _Scratch) -> None:
    """Step all lanes through one stretch of text, and trace their states.

    No branch here depends on the text, and a lane's cell is fetched while the others step.
    """
    table, classes, _ = automaton
    cells, trace, _ = scratch
    for lane in range(LANES):
        cells[lane] = _START_STATE + classes[data[lane * LANE_BYTES]]
    for step in range(_STEPS):
        for lane in range(LANES):
            state = table[cells[lane]]
            trace[lane * _STEPS + step] = state
            cell = state + classes[data[lane * LANE_BYTES + step + 1]]
            cells[lane] = cell
            prefetch(table, cell)


@inlined
def _gather_hits(
    table: Array, data: Array, stretch: int, whole_words: bool, scratch: _Scratch
) -> int:
    count = 0
    for offset in range(0, LANES * LANE_BYTES, WIDTH):
        at, traced = stretch + offset, offset + RUN_UP * (offset // LANE_BYTES + 1)
        hits = items_with(scratch.trace, traced, _LABEL_ENDS)
        if whole_words:
            hits &= ~(ascii_letters(data, at) & ascii_letters(data, at + 1))
        hits |= items_with(scratch.trace, traced, _TAIL_STARTS)
        while hits:
            place, hits = first_set(hits), hits & (hits - 1)
            state = scratch.trace[traced + place]
            scratch.hits[count, 0], scratch.hits[count, 1] = at + place + 1, state
            prefetch(table, state)
            count += 1
    return count
