"""A batch's documents in one buffer of UTF-8, as they are or rewritten for the automaton."""

from functools import cache
from typing import NamedTuple

import numpy as np

from leaklens.counting.kernels.characters import (
    IS_LINE_BREAK,
    IS_SPACE,
    SEPARATOR,
    count_characters,
    decode,
    encode,
    fold_table,
    previous,
    trait_table,
    traits_at,
)
from leaklens.counting.kernels.compiling import Array, inlined, kernel
from leaklens.counting.kernels.mentions import END, START, collected, record
from leaklens.counting.kernels.vectors import WIDTH, bytes_between, copy_bytes, first_set
from leaklens.items.kinds import APOSTROPHES, compositions

LEAD, TAIL = 64, 2**16
"""Separators before and after the documents, so that kernels may read past either end."""

_SPACE, _NEWLINE, _RETURN = b" \n\r"
_CODE_POINT_BITS = 21
_COMPOSES = 1 << _CODE_POINT_BITS


class Texts(NamedTuple):
    """Documents in one padded buffer, with a separator between each two."""

    data: Array
    starts: Array
    """Of each document, and one more. A separator stands before each of these."""

    def document(self, index: int) -> memoryview:
        """The bytes of one document, without a copy."""
        return self.data.data[self.starts[index] : self.starts[index + 1] - 1]


def empty_texts(documents: int, size: int) -> Texts:
    """Make room for this many documents, of `size` bytes in all."""
    data = np.empty(LEAD + size + TAIL, np.uint8)
    data[:LEAD] = SEPARATOR
    return Texts(data, np.full(documents + 1, LEAD, np.int64))


def padded(texts: Texts) -> Texts:
    """Put the separators after the last document."""
    texts.data[texts.starts[-1] :][:TAIL] = SEPARATOR
    return texts


def joined(documents: list[bytes]) -> Texts:
    """Copy documents into one buffer."""
    source = np.frombuffer(bytes([SEPARATOR]).join([*documents, b""]), np.uint8)
    texts = empty_texts(len(documents), len(source))
    texts.data[LEAD : LEAD + len(source)] = source
    texts.starts[1:] += np.cumsum([len(text) + 1 for text in documents], dtype=np.int64)
    return padded(texts)


class Rewriting(NamedTuple):
    """Rewritten texts, and the way between their places and those of the source."""

    texts: Texts
    anchors: Array
    """Rows of a place in `texts` and that place in the source, wherever their distance changes."""

    def in_source(self, mentions: Array) -> Array:
        """Move mentions in the rewritten texts to their places in the source."""
        return self._moved(mentions, 0, 1)

    def in_texts(self, mentions: Array) -> Array:
        """Move mentions in the source to their places in the rewritten texts."""
        return self._moved(mentions, 1, 0)

    def _moved(self, mentions: Array, old: int, new: int) -> Array:
        moved, places = mentions.copy(), np.ascontiguousarray(self.anchors[:, old])
        for column in (START, END):
            last = np.searchsorted(places, mentions[:, column], side="right") - 1
            moved[:, column] += self.anchors[last, new] - places[last]
        return moved


def folded(texts: Texts, *, squeeze: bool = False) -> Texts:
    """What `text.fold` or `text.squeeze` makes of each document."""
    return rewritten(texts, fold=True, squeeze=squeeze).texts


def rewritten(texts: Texts, *, fold: bool, usual: bool = False, squeeze: bool = False) -> Rewriting:
    """What `rewriting.usual`, `text.fold` and `text.squeeze` make of each document."""
    # A few letters of two bytes fold to three.
    result = empty_texts(len(texts.starts) - 1, int(texts.starts[-1]) * 3 // 2)
    tables = *_forms(fold, usual), trait_table()
    anchors = collected(
        lambda rows: _rewrite(*texts, *result, *tables, fold, usual, squeeze, rows),
        expected=int(texts.starts[-1]) // 16,
    )
    return Rewriting(padded(result), anchors)


@cache
def _forms(fold: bool, usual: bool) -> tuple[Array, Array]:
    """What each character becomes, and the compositions as rising rows of (pair, result)."""
    forms = fold_table().copy() if fold else np.arange(len(fold_table()), dtype=np.int32)
    rows = []
    if usual:
        forms[list(map(ord, APOSTROPHES))] = ord("'")
        forms[[ord(pair[1]) for pair in compositions()]] |= _COMPOSES
        for pair, composed in sorted(compositions().items()):
            rows.append((ord(pair[0]) << _CODE_POINT_BITS | ord(pair[1]), ord(composed)))
    return forms, np.array(rows, np.int64).reshape(-1, 2)


@kernel
def character_count(data: Array, starts: Array) -> int:
    """The number of code points in all documents."""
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


@inlined
def _white_space(source: Array, at: int, traits: Array) -> tuple[int, int]:
    """How many line breaks the run of white space holds, and its end."""
    breaks = 0
    while traits_at(source, at, traits) & IS_SPACE:
        breaks += traits_at(source, at, traits) & IS_LINE_BREAK != 0
        breaks += source[at] == _RETURN and source[at + 1] != _NEWLINE
        at = decode(source, at)[1]
    return breaks, at


@inlined
def _composed(source: Array, at: int, forms: Array, composing: Array) -> tuple[int, int]:
    """The character that starts here with the marks that it takes in, and their end."""
    code_point, at = decode(source, at)
    while True:
        mark, end = decode(source, at)
        if not forms[mark] & _COMPOSES:
            return code_point, at
        pair, low, high = code_point << _CODE_POINT_BITS | mark, 0, len(composing) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if composing[middle, 0] < pair else (low, middle)
        if composing[low, 0] != pair:
            return code_point, at
        code_point, at = int(composing[low, 1]), end


@kernel
def _rewrite(
    source: Array,
    source_starts: Array,
    data: Array,
    starts: Array,
    forms: Array,
    composing: Array,
    traits: Array,
    fold: bool,
    usual: bool,
    squeeze: bool,
    anchors: Array,
) -> int:
    at, to = source_starts[0], starts[0]
    count, shift = record(anchors, 0, to, at, 0), at - to
    for document in range(1, len(starts)):
        while source[at] != SEPARATOR:
            special = bytes_between(source, at, 0x80, 0xFF)
            if usual or squeeze:
                # Also the byte before, where a run of white space or a composition could begin.
                spaces = bytes_between(source, at, _SPACE, _SPACE)
                special |= spaces & bytes_between(source, at + 1, 0, _SPACE)
                special |= bytes_between(source, at + 1, 0x80, SEPARATOR - 1)
                special |= bytes_between(source, at, 0, _SPACE - 1)
            copy_bytes(source, at, data, to, fold)
            if special == 0:
                at, to = at + WIDTH, to + WIDTH
                continue
            at, to = at + first_set(special), to + first_set(special)
            while source[at] != SEPARATOR:
                if (usual or squeeze) and traits_at(source, at, traits) & IS_SPACE:
                    breaks, at = _white_space(source, at, traits)
                    code_point = _SPACE if squeeze or breaks < 2 else _NEWLINE
                else:
                    code_point, at = _composed(source, at, forms, composing)
                to = encode(int(forms[code_point]) & _COMPOSES - 1, data, to)
                if at - to != shift:
                    count, shift = record(anchors, count, to, at, 0), at - to
                if source[at] < 0x80:
                    break
        data[to] = SEPARATOR
        at, to = at + 1, to + 1
        starts[document] = to
    return count
