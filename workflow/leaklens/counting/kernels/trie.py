"""A compact trie of byte strings. A node's children stand side by side."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from leaklens.base import InputError
from leaklens.counting.kernels.compiling import Array, inlined, kernel
from leaklens.counting.kernels.vectors import WIDTH, bytes_between, first_set

FIRST_CHILD, CHILDREN, VALUE = range(3)
ROOT, NONE = 0, -1
_MOST_NODES = 2**31 - 1


class Trie(NamedTuple):
    """Nodes as rows of their first child, their number of children and their value."""

    nodes: Array
    edges: Array
    """The byte that leads to each node."""


def build_trie(values: Mapping[bytes, int]) -> Trie:
    """Build the trie in which each of these keys leads to its value."""
    keys = sorted(values)
    bounds = np.cumsum([0, *map(len, keys)], dtype=np.int64)
    if bounds[-1] >= _MOST_NODES:
        raise InputError("A task's labels may hold 2 GB of text in all. Split the task.")
    nodes = np.zeros((bounds[-1] + 1, 3), np.int32)
    edges = np.zeros(len(nodes) + WIDTH, np.uint8)
    size = _fill(
        np.frombuffer(b"".join(keys), np.uint8),
        bounds,
        np.array([values[key] for key in keys], np.int32),
        np.empty((len(keys) + 1, 4), np.int64),
        nodes,
        edges,
    )
    return Trie(nodes[:size], edges[: size + WIDTH])


@kernel
def _fill(
    keys: Array, bounds: Array, values: Array, stack: Array, nodes: Array, edges: Array
) -> int:
    """Fill the trie and return its size: depth first, so that a key's tail shares cache lines."""
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = ROOT, 0, 0, len(values)
    height = size = 1
    while height:
        height -= 1
        node, depth = stack[height, 0], stack[height, 1]
        key, end = stack[height, 2], stack[height, 3]
        nodes[node, FIRST_CHILD], nodes[node, VALUE] = size, NONE
        if key < end and bounds[key + 1] - bounds[key] == depth:
            nodes[node, VALUE] = values[key]
            key += 1
        while key < end:
            edges[size], first = keys[bounds[key] + depth], key
            while key < end and keys[bounds[key] + depth] == edges[size]:
                key += 1
            stack[height, 0], stack[height, 1] = size, depth + 1
            stack[height, 2], stack[height, 3] = first, key
            height, size = height + 1, size + 1
            nodes[node, CHILDREN] += 1
    return size


@inlined
def child(trie: Trie, node: int, byte: int) -> int:
    """The node that a byte leads to. NONE if there is none, or if `node` is NONE."""
    if node == NONE:
        return NONE
    at = int(trie.nodes[node, FIRST_CHILD])
    end = at + trie.nodes[node, CHILDREN]
    if end == at + 1:
        return at if trie.edges[at] == byte else NONE
    while at < end:
        place = first_set(bytes_between(trie.edges, at, byte, byte))
        if place < WIDTH:
            return at + place if at + place < end else NONE
        at += WIDTH
    return NONE


@inlined
def value_of(trie: Trie, node: int) -> int:
    """The value of the key that ends in this node, or NONE."""
    return NONE if node == NONE else int(trie.nodes[node, VALUE])
