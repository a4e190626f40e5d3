"""The mentions that kinds/identifier.py finds, compiled."""

from leaklens.counting.kernels.characters import IS_IDENTIFIER_GAP, plain_at, plain_before
from leaklens.counting.kernels.compiling import Array, inlined, kernel
from leaklens.counting.kernels.mentions import record
from leaklens.counting.kernels.spelling import (
    bridged,
    follows_escape,
    is_digit,
    runs_into,
    step,
    word_starts,
)
from leaklens.counting.kernels.trie import NONE, ROOT, Trie, value_of
from leaklens.counting.kernels.vectors import WIDTH, first_set

_DOT, _HYPHEN = b".-"


@inlined
def _goes_on(own: int, neighbour: int, beyond: int, traits: Array) -> bool:
    more_digits = is_digit(own) and neighbour in (_DOT, _HYPHEN) and is_digit(beyond)
    return more_digits or runs_into(neighbour, own, traits)


@inlined
def _is_whole(data: Array, start: int, end: int, traits: Array) -> bool:
    before, at = plain_before(data, start, traits)
    first, beyond = plain_at(data, start, traits)[0], plain_before(data, at, traits)[0]
    if _goes_on(first, before, beyond, traits) and not follows_escape(data, start, traits):
        return False
    after, at = plain_at(data, end, traits)
    last, beyond = plain_before(data, end, traits)[0], plain_at(data, at, traits)[0]
    return not _goes_on(last, after, beyond, traits)


@kernel
def find_identifiers(
    wanted: Trie, data: Array, starts: Array, traits: Array, rows: Array, longest_gap: int
) -> int:
    """Fill `rows` with the mentions of the wanted identifiers, and return how many there are."""
    count = 0
    for offset in range(starts[0], starts[-1], WIDTH):
        candidates = word_starts(data, offset)
        while candidates:
            start, candidates = offset + first_set(candidates), candidates & (candidates - 1)
            node, at = ROOT, start
            while True:
                symbol, end = plain_at(data, at, traits)
                node = step(wanted, node, symbol)
                if node == NONE:
                    break
                if value_of(wanted, node) != NONE and _is_whole(data, start, end, traits):
                    count = record(rows, count, start, end, value_of(wanted, node))
                at = bridged(data, end, traits, IS_IDENTIFIER_GAP, longest_gap)
    return count
