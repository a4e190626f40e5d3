"""The grammar of kinds/phone.py, compiled.

A function that reads one part takes where it starts and returns where it ends, or NONE.
"""

from leaklens.counting.kernels.characters import IS_PHONE_MARK, IS_PHONE_SPACE, decode
from leaklens.counting.kernels.compiling import Array, inlined, kernel
from leaklens.counting.kernels.mentions import record
from leaklens.counting.kernels.trie import NONE, ROOT, Trie, child, value_of
from leaklens.counting.kernels.vectors import (
    WIDTH,
    bytes_between,
    count_set,
    first_bits,
    first_set,
)
from leaklens.kinds.phone import MAX_INTERNATIONAL_DIGITS, MIN_INTERNATIONAL_DIGITS

_ZERO, _ONE, _TWO, _NINE, _PLUS, _OPEN, _CLOSE, _DOT, _HYPHEN = b"0129+().-"
_NORTH_AMERICAN_DIGITS = 10
# Ten digits, a country code, brackets and three gaps of three characters of three bytes.
_NORTH_AMERICAN_BYTES = 41


@inlined
def _digits(data: Array, at: int) -> int:
    """How many digits follow, up to 64."""
    return first_set(~bytes_between(data, at, _ZERO, _NINE))


@inlined
def _gap(data: Array, at: int, traits: Array) -> int:
    for trait in (IS_PHONE_SPACE, IS_PHONE_MARK, IS_PHONE_SPACE):
        code_point, end = decode(data, at)
        if traits[code_point] & trait:
            at = end
    return at


@inlined
def _ten_digits(data: Array, at: int, traits: Array) -> int:
    if data[at] == _OPEN and _digits(data, at + 1) == 3 and data[at + 4] == _CLOSE:
        at += 2
    elif _digits(data, at) < 3:
        return NONE
    at = _gap(data, at + 3, traits)
    if _digits(data, at) < 3:
        return NONE
    at = _gap(data, at + 3, traits)
    return at + 4 if _digits(data, at) == 4 else NONE


@inlined
def _north_american(data: Array, at: int, traits: Array) -> int:
    one = at + (data[at] == _PLUS)
    end = _ten_digits(data, _gap(data, one + 1, traits), traits) if data[one] == _ONE else NONE
    return _ten_digits(data, at, traits) if end == NONE else end


@inlined
def _is_trunk_zero(data: Array, at: int) -> bool:
    return bool(data[at] == _OPEN and data[at + 1] == _ZERO and data[at + 2] == _CLOSE)


@inlined
def _international(data: Array, at: int, traits: Array) -> int:
    if data[at] != _PLUS or not _TWO <= data[at + 1] <= _NINE:
        return NONE
    digits = _digits(data, at + 1)
    at, end, had_trunk_zero = at + 1 + digits, NONE, False
    while digits <= MAX_INTERNATIONAL_DIGITS:
        if digits >= MIN_INTERNATIONAL_DIGITS and data[at - 1] != _CLOSE:
            end = at
        at = _gap(data, at, traits)
        bracket = int(data[at] == _OPEN)
        length = _digits(data, at + bracket)
        if length == 0 or (bracket and data[at + 1 + length] != _CLOSE):
            break
        if not _is_trunk_zero(data, at):
            digits += length
        elif had_trunk_zero:
            break
        else:
            had_trunk_zero = True
        at += length + 2 * bracket
    return end


@inlined
def _label_of(wanted: Trie, data: Array, start: int, end: int) -> int:
    node = ROOT
    digits = count_set(first_bits(bytes_between(data, start, _ZERO, _NINE), end - start))
    if data[start] != _PLUS and digits == _NORTH_AMERICAN_DIGITS:
        node = child(wanted, node, _ONE)
    for at in range(start, end):
        if _ZERO <= data[at] <= _NINE and not _is_trunk_zero(data, at - 1):
            node = child(wanted, node, int(data[at]))
    return value_of(wanted, node)


@kernel
def find_phones(wanted: Trie, data: Array, starts: Array, traits: Array, rows: Array) -> int:
    count, done = 0, 0
    for offset in range(starts[0], starts[-1], WIDTH):
        dots_and_hyphens = bytes_between(data, offset - 1, _HYPHEN, _DOT)
        going_on = dots_and_hyphens & bytes_between(data, offset - 2, _ZERO, _NINE)
        candidates = ~bytes_between(data, offset - 1, _ZERO, _NINE) & (
            bytes_between(data, offset, _PLUS, _PLUS)
            | bytes_between(data, offset, _OPEN, _OPEN)
            | (bytes_between(data, offset, _ZERO, _NINE) & ~going_on)
        )
        while candidates:
            start, candidates = offset + first_set(candidates), candidates & (candidates - 1)
            ahead = first_bits(bytes_between(data, start, _ZERO, _NINE), _NORTH_AMERICAN_BYTES)
            if start < done or (data[start] != _PLUS and count_set(ahead) < _NORTH_AMERICAN_DIGITS):
                continue
            end = _north_american(data, start, traits)
            if end == NONE:
                end = _international(data, start, traits)
            if end != NONE:
                done, label = end, _label_of(wanted, data, start, end)
                if label != NONE:
                    count = record(rows, count, start, end, label)
    return count
