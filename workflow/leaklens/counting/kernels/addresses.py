"""The mentions that kinds/email.py finds, compiled. The search starts from each at sign."""

import numpy as np

from leaklens.counting.kernels.characters import (
    IS_LETTER,
    IS_LOCAL,
    IS_WORD,
    decode,
    plain_at,
    plain_before,
)
from leaklens.counting.kernels.compiling import Array, inlined, kernel
from leaklens.counting.kernels.mentions import record
from leaklens.counting.kernels.spelling import (
    follows_escape,
    is_capital,
    is_digit,
    is_small_letter,
    runs_into,
    step,
)
from leaklens.counting.kernels.trie import NONE, ROOT, Trie, value_of
from leaklens.counting.kernels.vectors import WIDTH, bytes_between, first_set

_AT_SIGN, _PERCENT, _AMPERSAND, _DOT, _HYPHEN, _APOSTROPHE, _B, _F, _R, _U = b"@%&.-'bfru"
_ESCAPED_SIGNS = np.array([b"%40", b"&#64;", b"&#064;", b"&#x40;", b"&commat;"], "S9")
_ESCAPES = _ESCAPED_SIGNS.view(np.uint8).reshape(len(_ESCAPED_SIGNS), -1)
_LONGEST_PART = 63


@inlined
def _symbol_at(data: Array, at: int, traits: Array) -> tuple[int, int]:
    """As `plain_at`, with an escaped at sign as one."""
    symbol, following = plain_at(data, at, traits)
    for escape in range(len(_ESCAPES) if symbol in (_PERCENT, _AMPERSAND) else 0):
        end, length = at, 0
        while (
            _ESCAPES[escape, length] and plain_at(data, end, traits)[0] == _ESCAPES[escape, length]
        ):
            end, length = decode(data, end)[1], length + 1
        if not _ESCAPES[escape, length]:
            return _AT_SIGN, end
    return symbol, following


@inlined
def _may_start(data: Array, start: int, traits: Array) -> bool:
    last, at = plain_before(data, start, traits)
    second, at = plain_before(data, at, traits)
    third = plain_before(data, at, traits)[0]
    if last == _HYPHEN and second == _HYPHEN:
        return True
    is_alone = not (is_small_letter(third) or is_digit(third))
    if last == _APOSTROPHE and second in (_B, _F, _R, _U) and is_alone:
        return True
    at = start
    for _ in range(3):
        neighbour, before = plain_before(data, at, traits)
        if traits[neighbour] & (IS_LOCAL | IS_WORD) != IS_LOCAL:
            first = plain_at(data, start, traits)[0]
            return not runs_into(neighbour, first, traits) or follows_escape(data, at, traits)
        at = before
    return True


@inlined
def _opens_sentence(data: Array, end: int) -> bool:
    at = end + (data[end] == _DOT)
    if at == end and not is_small_letter(data[end - 1]):
        return False
    if not (is_capital(data[at]) and is_small_letter(data[at + 1])):
        return False
    at += 1
    while is_small_letter(data[at]):
        at += 1
    joins = data[at] == _DOT or data[at] == _HYPHEN or is_digit(data[at])
    if joins and (is_small_letter(data[at + 1] | 0x20) or is_digit(data[at + 1])):
        return False
    at = end - 1
    while is_small_letter(data[at]) and at > end - _LONGEST_PART:
        at -= 1
    return at == end - 1 or not is_capital(data[at])


@inlined
def _may_end(data: Array, end: int, traits: Array) -> bool:
    last = plain_before(data, end, traits)[0]
    symbol, at = plain_at(data, end, traits)
    if _opens_sentence(data, end):
        return True
    if runs_into(symbol, last, traits):
        return False
    while symbol in (_HYPHEN, _DOT) or runs_into(symbol, last, traits):
        following, beyond = plain_at(data, at, traits)
        if symbol == _DOT:
            second = plain_at(data, beyond, traits)[0]
            are_letters = traits[following] & traits[second] & IS_LETTER
            if (
                are_letters
                and runs_into(following, last, traits)
                and runs_into(second, last, traits)
            ):
                return False
            if following == _DOT:
                break
        symbol, at = following, beyond
    return True


@kernel
def find_addresses(
    wanted: Trie, data: Array, starts: Array, traits: Array, rows: Array, longest_gap: int
) -> int:
    """Fill `rows` with the mentions of the wanted addresses, and return how many there are."""
    count, done = 0, starts[0]
    for offset in range(starts[0], starts[-1], WIDTH):
        signs = bytes_between(data, offset, _AT_SIGN, _AT_SIGN)
        signs |= bytes_between(data, offset, _PERCENT, _AMPERSAND)
        signs |= bytes_between(data, offset, 0xEF, 0xEF)  # Begins the full-width sign.
        while signs:
            sign, signs = offset + first_set(signs), signs & (signs - 1)
            symbol, sign_end = _symbol_at(data, sign, traits)
            if symbol != _AT_SIGN:
                continue
            start = sign
            while start > done and traits[plain_before(data, start, traits)[0]] & IS_LOCAL:
                start = plain_before(data, start, traits)[1]
            while start <= sign:
                node, end = (ROOT if _may_start(data, start, traits) else NONE), start
                while node != NONE:
                    symbol, end = _symbol_at(data, end, traits)
                    node = step(wanted, node, symbol)
                    if value_of(wanted, node) != NONE and _may_end(data, end, traits):
                        count = record(rows, count, start, end, value_of(wanted, node))
                start = decode(data, start)[1]
            done = sign_end
    return count
