"""A batch's documents in one buffer of UTF-8, as they are or folded to one case."""

from typing import NamedTuple

import numpy as np

from leaklens.counting.kernels.characters import (
    IS_SPACE,
    SEPARATOR,
    count_characters,
    decode,
    encode,
    fold_table,
    previous,
    skip,
    trait_table,
)
from leaklens.counting.kernels.compiling import Array, kernel
from leaklens.counting.kernels.vectors import WIDTH, bytes_between, copy_bytes, first_set

LEAD, TAIL = 64, 2**16
"""Separators before and after the documents, so that kernels may read past either end."""

_SPACE = ord(" ")


class Texts(NamedTuple):
    data: Array
    starts: Array
    """Of each document, and one more. A separator stands before each of these."""

    def document(self, index: int) -> memoryview:
        return self.data.data[self.starts[index] : self.starts[index + 1] - 1]


def empty_texts(documents: int, size: int) -> Texts:
    data = np.empty(LEAD + size + TAIL, np.uint8)
    data[:LEAD] = SEPARATOR
    return Texts(data, np.full(documents + 1, LEAD, np.int64))


def padded(texts: Texts) -> Texts:
    texts.data[texts.starts[-1] :][:TAIL] = SEPARATOR
    return texts


def joined(documents: list[bytes]) -> Texts:
    source = np.frombuffer(bytes([SEPARATOR]).join([*documents, b""]), np.uint8)
    texts = empty_texts(len(documents), len(source))
    texts.data[LEAD : LEAD + len(source)] = source
    texts.starts[1:] += np.cumsum([len(text) + 1 for text in documents], dtype=np.int64)
    return padded(texts)


def folded(texts: Texts, *, squeeze: bool = False) -> Texts:
    """What `text.fold` or `text.squeeze` makes of each document."""
    # A few letters of two bytes fold to three.
    result = empty_texts(len(texts.starts) - 1, int(texts.starts[-1]) * 3 // 2)
    _fold(*texts, *result, fold_table(), trait_table(), squeeze)
    return padded(result)


@kernel
def character_count(data: Array, starts: Array) -> int:
    return count_characters(data, starts[0], starts[-1]) - (len(starts) - 1)


def excerpts(texts: Texts, starts: Array, ends: Array, margin: int) -> list[bytes]:
    """Each stretch with `margin` more characters on both sides, within its document."""
    buffer = np.empty(int((ends - starts).sum()) + len(starts) * (8 * margin + 1) + WIDTH, np.uint8)
    size = _excerpt(texts.data, starts, ends, margin, buffer)
    return buffer[:size].tobytes().split(bytes([SEPARATOR]))[:-1]


@kernel
def _excerpt(data: Array, starts: Array, ends: Array, margin: int, buffer: Array) -> int:
    size = 0
    for i in range(len(starts)):
        start, end = starts[i], ends[i]
        for _ in range(margin):
            if data[start - 1] != SEPARATOR:
                start = previous(data, start)
            if data[end] != SEPARATOR:
                end = decode(data, end)[1]
        for offset in range(0, end - start, WIDTH):
            copy_bytes(data, start + offset, buffer, size + offset, False)
        size += end - start + 1
        buffer[size - 1] = SEPARATOR
    return size


@kernel
def first_visible(data: Array, starts: Array, traits: Array, found: Array) -> None:
    """Where each document's leading white space ends."""
    for i in range(len(found)):
        found[i] = skip(data, starts[i], traits, IS_SPACE)


@kernel
def _fold(
    source: Array,
    source_starts: Array,
    data: Array,
    starts: Array,
    folds: Array,
    traits: Array,
    squeeze: bool,
) -> None:
    at, to = source_starts[0], starts[0]
    for document in range(1, len(starts)):
        while source[at] != SEPARATOR:
            special = bytes_between(source, at, 0x80, 0xFF)
            if squeeze:
                spaces = bytes_between(source, at, _SPACE, _SPACE)
                special |= spaces & bytes_between(source, at + 1, _SPACE, _SPACE)
                special |= bytes_between(source, at, 0, _SPACE - 1)
            copy_bytes(source, at, data, to, True)
            if special == 0:
                at, to = at + WIDTH, to + WIDTH
                continue
            at, to = at + first_set(special), to + first_set(special)
            while source[at] != SEPARATOR:
                code_point, at = decode(source, at)
                if squeeze and traits[code_point] & IS_SPACE:
                    at = skip(source, at, traits, IS_SPACE)
                    to -= data[to - 1] == _SPACE
                    code_point = _SPACE
                to = encode(int(folds[code_point]), data, to)
                if source[at] < 0x80:
                    break
        data[to] = SEPARATOR
        at, to = at + 1, to + 1
        starts[document] = to
