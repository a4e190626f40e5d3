"""The grammar of kinds/email.py, compiled. It starts from each `@` in folded text."""

from leaklens.counting.kernels.characters import (
    IS_DOMAIN,
    IS_LETTER,
    IS_LOCAL,
    IS_WORD,
    decode,
    skip,
    skip_back,
    traits_at,
)
from leaklens.counting.kernels.compiling import Array, inlined, kernel
from leaklens.counting.kernels.mentions import record
from leaklens.counting.kernels.trie import NONE, ROOT, Trie, child, value_of
from leaklens.counting.kernels.vectors import WIDTH, bytes_between, first_set

_AT_SIGN, _DOT = b"@."


@inlined
def _domain_end(data: Array, at: int, traits: Array) -> int:
    """The end of the longest dotted domain that ends in two or more letters, or NONE."""
    end = NONE
    while True:
        part_end = skip(data, at, traits, IS_DOMAIN)
        if part_end == at or data[part_end] != _DOT:
            return end
        at = part_end + 1
        letters_end = skip(data, at, traits, IS_LETTER)
        if letters_end > decode(data, at)[1] and not traits_at(data, letters_end, traits) & IS_WORD:
            end = letters_end


@kernel
def find_addresses(wanted: Trie, data: Array, starts: Array, traits: Array, rows: Array) -> int:
    count = 0
    for offset in range(starts[0], starts[-1], WIDTH):
        signs = bytes_between(data, offset, _AT_SIGN, _AT_SIGN)
        while signs:
            sign, signs = offset + first_set(signs), signs & (signs - 1)
            start, end = (
                skip_back(data, sign, traits, IS_LOCAL),
                _domain_end(data, sign + 1, traits),
            )
            node, at = ROOT, start
            while at < end and node != NONE:
                node, at = child(wanted, node, int(data[at])), at + 1
            if value_of(wanted, node) != NONE:
                count = record(rows, count, start, end, value_of(wanted, node))
    return count
