"""The mentions that kinds/phone.py finds, compiled."""

from leaklens.counting.kernels.characters import IS_PHONE_GAP, plain_at, plain_before, previous
from leaklens.counting.kernels.compiling import Array, inlined, kernel
from leaklens.counting.kernels.mentions import record
from leaklens.counting.kernels.spelling import bridged, is_digit, step
from leaklens.counting.kernels.trie import NONE, ROOT, Trie, value_of
from leaklens.counting.kernels.vectors import WIDTH, bytes_between, first_set

_ZERO, _ONE, _NINE, _PLUS, _OPEN, _CLOSE, _DOT, _HYPHEN, _NEWLINE = b"019+().-\n"
_LOOK_BACK = 16
_MOST_CODE_DIGITS, _MOST_BRACKETED_DIGITS = 4, 5


@inlined
def _exit_code_end(data: Array, at: int, traits: Array) -> int:
    """The end of a `+`, `00` or `011` that starts here, or NONE."""
    first, end = plain_at(data, at, traits)
    if first == _PLUS:
        return end
    if first != _ZERO or is_digit(plain_before(data, at, traits)[0]):
        return NONE
    second, end = plain_at(data, end, traits)
    third, beyond = plain_at(data, end, traits)
    return end if second == _ZERO else beyond if second == _ONE and third == _ONE else NONE


@inlined
def _is_country_code(data: Array, at: int, end: int, traits: Array) -> bool:
    digits = 0
    while at < end:
        symbol, at = plain_at(data, at, traits)
        if is_digit(symbol) and (digits or symbol != _ZERO):
            digits += 1
        elif symbol == _NEWLINE or not traits[symbol] & IS_PHONE_GAP:
            return False
    return 0 < digits <= _MOST_CODE_DIGITS


@inlined
def _is_inside_number(data: Array, start: int, traits: Array) -> bool:
    before, at = plain_before(data, start, traits)
    if before == _PLUS or is_digit(before):
        return True
    if before in (_DOT, _HYPHEN) and is_digit(plain_before(data, at, traits)[0]):
        return True
    for _ in range(_LOOK_BACK):
        code = _exit_code_end(data, at, traits)
        if code != NONE and _is_country_code(data, code, start, traits):
            return True
        at = previous(data, at)
    return False


@inlined
def _with_bracket(data: Array, start: int, traits: Array) -> int:
    before, opening = plain_before(data, start, traits)
    symbol, at = plain_at(data, start, traits)
    if symbol == _PLUS:
        symbol, at = plain_at(data, at, traits)
    digits = 0
    while is_digit(symbol):
        symbol, at = plain_at(data, at, traits)
        digits += 1
    closes = symbol == _CLOSE and 0 < digits <= _MOST_BRACKETED_DIGITS
    return opening if before == _OPEN and closes else start


@kernel
def find_phones(
    wanted: Trie, data: Array, starts: Array, traits: Array, rows: Array, longest_gap: int
) -> int:
    """Fill `rows` with the mentions of the wanted numbers, and return how many there are."""
    count = 0
    for offset in range(starts[0], starts[-1], WIDTH):
        candidates = bytes_between(data, offset, _ZERO, _NINE)
        candidates &= ~bytes_between(data, offset - 1, _ZERO, _NINE)
        # The plus sign, and the first bytes of Arabic digits and of full-width forms.
        for low, high in ((_PLUS, _PLUS), (0xD9, 0xDB), (0xEF, 0xEF)):
            candidates |= bytes_between(data, offset, low, high)
        while candidates:
            start, candidates = offset + first_set(candidates), candidates & (candidates - 1)
            node, at = ROOT, start
            while True:
                symbol, end = plain_at(data, at, traits)
                node = step(wanted, node, symbol)
                if node == NONE:
                    break
                if value_of(wanted, node) != NONE and not is_digit(plain_at(data, end, traits)[0]):
                    has_plus = plain_at(data, start, traits)[0] == _PLUS
                    if has_plus or not _is_inside_number(data, start, traits):
                        opening = _with_bracket(data, start, traits)
                        count = record(rows, count, opening, end, value_of(wanted, node))
                at = bridged(data, end, traits, IS_PHONE_GAP, longest_gap)
    return count
