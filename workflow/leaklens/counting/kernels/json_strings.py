"""JSON strings checked and unescaped in one pass, straight into a buffer of texts."""

from collections.abc import Sequence

import numpy as np

from leaklens.counting.kernels.characters import SEPARATOR, encode
from leaklens.counting.kernels.compiling import Array, inlined, kernel
from leaklens.counting.kernels.texts import Texts, empty_texts, padded
from leaklens.counting.kernels.vectors import WIDTH, bytes_between, copy_bytes, first_set

_QUOTE, _BACKSLASH, _U = b'"\\u'
_INVALID = -1
_ESCAPED = np.full(256, _INVALID, np.int64)
_ESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_DIGITS = np.full(256, _INVALID, np.int64)
_DIGITS[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


def unescaped(
    pieces: Sequence[bytes | memoryview], skipped: Sequence[int] | int
) -> tuple[Texts, list[int]] | None:
    """Read from each piece the string whose opening quote is the last of its skipped bytes.

    Also gives where in each piece the string has ended. None if one is no valid JSON string in
    UTF-8, or holds a lone surrogate.
    """
    source = np.frombuffer(b"\n".join([*pieces, bytes(WIDTH)]), np.uint8)
    offsets = np.cumsum([0, *(len(piece) + 1 for piece in pieces)], dtype=np.int64)[:-1]
    places = offsets + np.asarray(skipped, np.int64)
    texts = empty_texts(len(pieces), len(source))
    if not _unescape(source, places, *texts):
        return None
    return padded(texts), (places - offsets).tolist()


@kernel
def _unescape(source: Array, places: Array, data: Array, starts: Array) -> bool:
    to = starts[0]
    for document in range(len(places)):
        at = places[document]
        while source[at] != _QUOTE:
            special = (
                bytes_between(source, at, _QUOTE, _QUOTE)
                | bytes_between(source, at, _BACKSLASH, _BACKSLASH)
                | ~bytes_between(source, at, 0x20, 0x7F)
            )
            copy_bytes(source, at, data, to, False)
            if special == 0:  # A branch, so that the next load need not wait for the mask.
                at, to = at + WIDTH, to + WIDTH
                continue
            at, to = at + first_set(special), to + first_set(special)
            if source[at] < 0x20:
                return False
            while source[at] == _BACKSLASH:
                code_point, at = _escape(source, at)
                if code_point < 0:
                    return False
                to = encode(code_point, data, to)
            while source[at] >= 0x80:
                end = _valid_end(source, at)
                if end == 0:
                    return False
                while at < end:
                    data[to] = source[at]
                    at, to = at + 1, to + 1
        data[to] = SEPARATOR
        to += 1
        places[document], starts[document + 1] = at + 1, to
    return True


@inlined
def _escape(source: Array, at: int) -> tuple[int, int]:
    """The code point, which is negative if there is none, and the escape's end."""
    if source[at + 1] != _U:
        return _ESCAPED[source[at + 1]], at + 2
    unit = _hexadecimal(source, at + 2)
    if not 0xD800 <= unit <= 0xDFFF:
        return unit, at + 6
    goes_on = unit < 0xDC00 and source[at + 6] == _BACKSLASH and source[at + 7] == _U
    second = _hexadecimal(source, at + 8)
    if not (goes_on and 0xDC00 <= second <= 0xDFFF):
        return _INVALID, at
    return 0x10000 + ((unit & 0x3FF) << 10 | (second & 0x3FF)), at + 12


@inlined
def _hexadecimal(source: Array, at: int) -> int:
    """The value of four hexadecimal digits, which is negative if any byte is no digit."""
    value = 0
    for i in range(at, at + 4):
        value = value << 4 | _DIGITS[source[i]]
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
