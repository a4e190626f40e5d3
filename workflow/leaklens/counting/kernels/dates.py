"""The mentions that kinds/date.py finds, compiled."""

from leaklens.counting.kernels.characters import IS_DATE_GAP, plain_at, plain_before
from leaklens.counting.kernels.compiling import Array, inlined, kernel
from leaklens.counting.kernels.mentions import record
from leaklens.counting.kernels.spelling import (
    bridged,
    follows_escape,
    is_digit,
    is_small_letter,
    step,
    word_starts,
)
from leaklens.counting.kernels.trie import NONE, ROOT, Trie, child, value_of
from leaklens.counting.kernels.vectors import WIDTH, first_set

_SPACE, _DOT, _SLASH, _HYPHEN = b" ./-"


@inlined
def _gap_in_skeleton(data: Array, at: int, end: int, traits: Array) -> int:
    """The byte that stands for the gap, or NONE."""
    before, after = plain_before(data, at, traits)[0], plain_at(data, end, traits)[0]
    parts_numbers = is_digit(before) and is_digit(after)
    while at < end:
        mark, at = plain_at(data, at, traits)
        if mark in (_SLASH, _HYPHEN) or (parts_numbers and mark == _DOT):
            return mark
    return _SPACE if parts_numbers else NONE


@inlined
def _is_whole(data: Array, start: int, end: int, traits: Array) -> bool:
    before, at = plain_before(data, start, traits)
    if is_digit(plain_at(data, start, traits)[0]):
        goes_on = is_digit(plain_before(data, at, traits)[0] if before == _DOT else before)
    else:
        goes_on = is_small_letter(before)
    if goes_on and not follows_escape(data, start, traits):
        return False
    after, at = plain_at(data, end, traits)
    return not is_digit(plain_at(data, at, traits)[0] if after == _DOT else after)


@kernel
def find_dates(
    wanted: Trie, data: Array, starts: Array, traits: Array, rows: Array, longest_gap: int
) -> int:
    """Fill `rows` with the mentions of the wanted dates, and return how many there are."""
    count = 0
    for offset in range(starts[0], starts[-1], WIDTH):
        candidates = word_starts(data, offset)
        while candidates:
            start, candidates = offset + first_set(candidates), candidates & (candidates - 1)
            node, at = ROOT, start
            while True:
                symbol, end = plain_at(data, at, traits)
                node = NONE if traits[symbol] & IS_DATE_GAP else step(wanted, node, symbol)
                if node == NONE:
                    break
                if value_of(wanted, node) != NONE and _is_whole(data, start, end, traits):
                    count = record(rows, count, start, end, value_of(wanted, node))
                at = bridged(data, end, traits, IS_DATE_GAP, longest_gap)
                mark = _gap_in_skeleton(data, end, at, traits) if at > end else NONE
                if mark != NONE:
                    node = child(wanted, node, mark)
    return count
