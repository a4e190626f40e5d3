"""Aho-Corasick over UTF-8: a dense table for the labels' first bytes, a trie for the rest.

A table for whole labels would spend nearly all its rows on tails that the text seldom reaches.
Here a label that is longer than the table is deep is finished in the trie.

A state is the offset of its row in the table, and is odd if a label or a deepest prefix ends in
it. Column 0 holds its first output; each other column holds the next state for one class of bytes.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from leaklens.counting.kernels.characters import splits_word, trait_table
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
)
from leaklens.counting.kernels.vectors import WIDTH, first_set, odd_items

MAX_DEPTH = 8
MAX_TABLE_BYTES = 2**28

# Each step waits for the one before it, so the text is cut into lanes that advance in turns.
# A lane starts early by more than the table's depth, which gives it the right state in time.
LANES, LANE_BYTES, RUN_UP = 16, 9 * WIDTH, 16
_STEPS = RUN_UP + LANE_BYTES

_NODE, _DEPTH, _NEXT = range(3)
_START_STATE = 0
_OTHER_CLASS, _OTHER_WORD_CLASS = 1, 2


class Automaton(NamedTuple):
    table: Array
    classes: Array
    outputs: Array
    """Linked lists of (trie node, its depth, next output). Row 0 is the end of every list."""
    trie: Trie


def build_automaton(labels: Mapping[bytes, int], *, whole_words: bool) -> Automaton:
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
    table = np.zeros((len(nodes) + 1) * width, np.uint32)
    outputs = np.zeros((len(nodes), 3), np.int32)
    automaton = Automaton(table, classes, outputs, trie)
    links = np.zeros((len(nodes), 2), np.int64)
    used = _fill_table(automaton, nodes, depths, in_word, width, links)
    return automaton._replace(outputs=outputs[:used])


def _children(trie: Trie, parents: Array) -> Array:
    first, count = trie.nodes[parents, FIRST_CHILD], trie.nodes[parents, CHILDREN]
    children: Array = np.repeat(first - (count.cumsum() - count), count) + np.arange(count.sum())
    return children


def _byte_classes(uses: Array, in_word: Array) -> Array:
    """Frequent bytes get neighbouring columns, so that a row's busy part fills few cache lines."""
    classes = np.where(in_word, _OTHER_WORD_CLASS, _OTHER_CLASS).astype(np.uint8)
    used = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
    classes[used] = _OTHER_WORD_CLASS + 1 + np.arange(len(used))
    return classes


def _row_width(classes: Array) -> int:
    """Even, with room to shift the row by one."""
    return (int(classes.max()) + 3) & ~1


@kernel
def _fill_table(
    automaton: Automaton, nodes: Array, depths: Array, in_word: Array, width: int, links: Array
) -> int:
    """Fill a row for each node, breadth first. `links` holds each one's state and failure state.

    The last row is the state inside a word in which no label began. It has no way into the trie
    until the word ends, so most steps read only that row and the start's.
    """
    table, classes, outputs, trie = automaton
    word_state = len(nodes) * width
    for byte in range(256):
        table[_START_STATE + classes[byte]] = word_state if in_word[byte] else _START_STATE
    born, used = 1, 1
    for i in range(len(nodes)):
        state, failure = links[i, 0], links[i, 1]
        for column in range(1, width - 1):
            table[state + column] = table[failure + column]
        first = trie.nodes[nodes[i], FIRST_CHILD]
        for node in range(first, first + trie.nodes[nodes[i], CHILDREN]):
            if born == len(nodes):
                break
            column = classes[trie.edges[node]]
            links[born, 1] = table[state + column]
            output = int(table[links[born, 1]])
            if trie.nodes[node, VALUE] != NONE or depths[born] == depths[-1]:
                outputs[used, _NODE], outputs[used, _DEPTH] = node, depths[born]
                outputs[used, _NEXT], output, used = output, used, used + 1
            links[born, 0] = table[state + column] = born * width + (output != 0)
            table[links[born, 0]] = output
            born += 1
        if i == 0:
            for byte in range(256):
                column = classes[byte]
                table[word_state + column] = word_state if in_word[byte] else table[column]
    outputs[0, _DEPTH] = depths[-1]
    return used


def find_labels(automaton: Automaton, texts: Texts, *, whole_words: bool) -> Array:
    """Every mention, in the order of their starts."""
    trace = np.empty(LANES * _STEPS, np.uint32)
    return collected(
        lambda rows: _find(automaton, *texts, trait_table(), whole_words, trace, rows),
        expected=int(texts.starts[-1]) // 16,
    )


@inlined
def _run_lanes(table: Array, classes: Array, data: Array, trace: Array) -> None:
    """Write the state after each byte into `trace`. No branch here depends on the text."""
    for lane in range(LANES):
        trace[lane * _STEPS] = _START_STATE
    for step in range(_STEPS - 1):
        for lane in range(LANES):
            column = classes[data[lane * LANE_BYTES + step + 1]]
            trace[lane * _STEPS + step + 1] = table[trace[lane * _STEPS + step] + column]


@kernel
def _find(
    automaton: Automaton,
    data: Array,
    starts: Array,
    traits: Array,
    whole_words: bool,
    trace: Array,
    rows: Array,
) -> int:
    table, classes, outputs, trie = automaton
    deepest, count = outputs[0, _DEPTH], 0
    for stretch in range(starts[0], starts[-1], LANES * LANE_BYTES):
        _run_lanes(table, classes, data[stretch - RUN_UP :], trace)
        for offset in range(0, LANES * LANE_BYTES, WIDTH):
            traced = offset + RUN_UP * (offset // LANE_BYTES + 1)
            hits = odd_items(trace, traced)
            while hits:
                hit, hits = first_set(hits), hits & (hits - 1)
                output = int(table[trace[traced + hit]])
                while output:
                    node, depth = int(outputs[output, _NODE]), outputs[output, _DEPTH]
                    end, output = stretch + offset + hit + 1, int(outputs[output, _NEXT])
                    start = end - depth
                    # The table knows only ASCII's words, so both ends are checked in full here.
                    while node != NONE:
                        label = trie.nodes[node, VALUE]
                        if label != NONE and not (
                            whole_words
                            and (splits_word(data, end, traits) or splits_word(data, start, traits))
                        ):
                            count = record(rows, count, start, end, label)
                        node = child(trie, node, int(data[end])) if depth == deepest else NONE
                        end += 1
    return count
