"""A batch's documents in one buffer of UTF-8: unescaped from JSON, and folded to one case."""

from typing import NamedTuple

import numpy as np

from leaklens.corpus.batch import Encoded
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
from leaklens.counting.kernels.compiling import Array, inlined, kernel
from leaklens.counting.kernels.vectors import WIDTH, bytes_between, copy_bytes, first_set

LEAD, TAIL = 64, 2**14
"""Separators before and after the documents, so that kernels may read past either end."""

_QUOTE, _BACKSLASH, _SPACE, _U = b'"\\ u'
_ESCAPED = np.arange(128, dtype=np.uint8)
_ESCAPED[list(b"bfnrt")] = list(b"\b\f\n\r\t")


class Texts(NamedTuple):
    data: Array
    starts: Array
    """Of each document, and one more. A separator stands before each of these."""

    def document(self, index: int) -> memoryview:
        return self.data.data[self.starts[index] : self.starts[index + 1] - 1]


def _empty_texts(documents: int, size: int) -> Texts:
    data = np.empty(LEAD + size + TAIL, np.uint8)
    data[:LEAD] = SEPARATOR
    return Texts(data, np.full(documents + 1, LEAD, np.int64))


def _padded(texts: Texts) -> Texts:
    texts.data[texts.starts[-1] :][:TAIL] = SEPARATOR
    return texts


def packed(encoded: Encoded) -> Texts | None:
    """None if a text is not valid UTF-8."""
    if encoded.quoted:
        source = np.frombuffer(b"".join([*encoded.texts, bytes(WIDTH)]), np.uint8)
        texts = _empty_texts(len(encoded.texts), len(source))
        return _padded(texts) if _unescape(source, *texts) else None
    source = np.frombuffer(bytes([SEPARATOR]).join([*encoded.texts, b""]), np.uint8)
    texts = _empty_texts(len(encoded.texts), len(source))
    texts.data[LEAD : LEAD + len(source)] = source
    texts.starts[1:] += np.cumsum([len(text) + 1 for text in encoded.texts], dtype=np.int64)
    return _padded(texts)


def folded(texts: Texts, *, squeeze: bool = False) -> Texts:
    """What `text.fold` or `text.squeeze` makes of each document."""
    # A few letters of two bytes fold to three.
    result = _empty_texts(len(texts.starts) - 1, int(texts.starts[-1]) * 3 // 2)
    _fold(*texts, *result, fold_table(), trait_table(), squeeze)
    return _padded(result)


@kernel
def character_count(data: Array, starts: Array) -> int:
    return count_characters(data, starts[0], starts[-1]) - (len(starts) - 1)


@kernel
def widen(data: Array, starts: Array, ends: Array, characters: int) -> None:
    """Move each start and end outwards by so many characters, within its document."""
    for i in range(len(starts)):
        for _ in range(characters):
            if data[starts[i] - 1] != SEPARATOR:
                starts[i] = previous(data, starts[i])
            if data[ends[i]] != SEPARATOR:
                ends[i] = decode(data, ends[i])[1]


@kernel
def first_visible(data: Array, starts: Array, traits: Array, found: Array) -> None:
    """Where each document's leading white space ends."""
    for i in range(len(found)):
        found[i] = skip(data, starts[i], traits, IS_SPACE)


@inlined
def _hexadecimal(source: Array, at: int) -> int:
    value = 0
    for i in range(at, at + 4):
        value = value << 4 | ((source[i] & 0x0F) + 9 * (source[i] >> 6))
    return value


@inlined
def _valid_end(source: Array, at: int) -> int:
    """The end of the multi-byte character here, or 0 if it is not valid UTF-8."""
    lead, second = source[at], source[at + 1]
    low = 0xA0 if lead == 0xE0 else 0x90 if lead == 0xF0 else 0x80
    high = 0x9F if lead == 0xED else 0x8F if lead == 0xF4 else 0xBF
    if not (0xC2 <= lead <= 0xF4 and low <= second <= high):
        return 0
    end = at + 2 + (lead >= 0xE0) + (lead >= 0xF0)
    for i in range(at + 2, end):
        if source[i] & 0xC0 != 0x80:
            return 0
    return int(end)


@kernel
def _unescape(source: Array, data: Array, starts: Array) -> bool:
    """`source` is a row of JSON strings whose escapes msgspec has checked."""
    at, to = 0, starts[0]
    for document in range(1, len(starts)):
        at += 1
        while source[at] != _QUOTE:
            plain = first_set(
                bytes_between(source, at, _QUOTE, _QUOTE)
                | bytes_between(source, at, _BACKSLASH, _BACKSLASH)
                | bytes_between(source, at, 0x80, 0xFF)
            )
            copy_bytes(source, at, data, to, False)
            if plain == WIDTH:  # A branch, so that the next load need not wait for `plain`.
                at, to = at + WIDTH, to + WIDTH
                continue
            at, to = at + plain, to + plain
            if source[at] == _BACKSLASH and source[at + 1] == _U:
                code_point, at = _hexadecimal(source, at + 2), at + 6
                if 0xD800 <= code_point < 0xDC00:
                    low_half, at = _hexadecimal(source, at + 2), at + 6
                    code_point = 0x10000 + ((code_point & 0x3FF) << 10 | (low_half & 0x3FF))
                to = encode(code_point, data, to)
            elif source[at] == _BACKSLASH:
                data[to] = _ESCAPED[source[at + 1]]
                at, to = at + 2, to + 1
            while source[at] >= 0x80:
                end = _valid_end(source, at)
                if end == 0:
                    return False
                while at < end:
                    data[to] = source[at]
                    at, to = at + 1, to + 1
        data[to] = SEPARATOR
        at, to = at + 1, to + 1
        starts[document] = to
    return True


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
