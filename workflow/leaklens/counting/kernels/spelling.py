"""What the kernels of the spelt kinds share: reading plain text along a trie of skeletons."""

from leaklens.counting.kernels.characters import (
    IS_LATIN,
    IS_WORD,
    ascii_letters,
    plain_at,
    plain_before,
)
from leaklens.counting.kernels.compiling import Array, inlined
from leaklens.counting.kernels.trie import NONE, Trie, child
from leaklens.counting.kernels.vectors import bytes_between

_NEWLINE, _SPACE, _BACKSLASH, _PERCENT = b"\n \\%"
_ZERO, _THREE, _NINE, _A, _F, _N, _R, _T, _U, _Z, _CAPITAL_A, _CAPITAL_Z = b"039afnrtuzAZ"


@inlined
def is_digit(symbol: int) -> bool:
    """Whether a code point is one of 0 to 9."""
    return _ZERO <= symbol <= _NINE


@inlined
def is_small_letter(symbol: int) -> bool:
    """Whether a code point is one of a to z."""
    return _A <= symbol <= _Z


@inlined
def is_capital(symbol: int) -> bool:
    """Whether a code point is one of A to Z."""
    return _CAPITAL_A <= symbol <= _CAPITAL_Z


@inlined
def step(wanted: Trie, node: int, symbol: int) -> int:
    """The node after a character's bytes. The end of a document, which reads as 0, leads nowhere."""
    if symbol < 0x80:
        return child(wanted, node, symbol) if symbol else NONE
    rest = 1 + (symbol >= 0x800) + (symbol >= 0x10000)
    node = child(wanted, node, (0x780 >> rest | symbol >> 6 * rest) & 0xFF)
    for i in range(rest - 1, -1, -1):
        node = child(wanted, node, 0x80 | symbol >> 6 * i & 0x3F)
    return node


@inlined
def bridged(data: Array, at: int, traits: Array, trait: int, longest_gap: int) -> int:
    """The end of the separators that start here, unless `SpeltKind.bridges` refuses them."""
    end, breaks = at, 0
    for _ in range(longest_gap + 1):
        symbol, following = plain_at(data, end, traits)
        if not traits[symbol] & trait:
            return end if breaks < 2 else at
        end, breaks = following, breaks + (symbol == _NEWLINE)
    return at


@inlined
def runs_into(neighbour: int, own: int, traits: Array) -> bool:
    """Whether a neighbour goes on with the word: it is a word character, and as Latin or not."""
    return bool(traits[neighbour] & IS_WORD and not (traits[neighbour] ^ traits[own]) & IS_LATIN)


@inlined
def follows_escape(data: Array, at: int, traits: Array) -> bool:
    """Whether an escape of JSON or of a URL, such as `%20`, ends here."""
    last, at = plain_before(data, at, traits)
    second, at = plain_before(data, at, traits)
    if second == _BACKSLASH:
        return last in (_N, _R, _T)
    if not (_ZERO <= second <= _THREE and (is_digit(last) or _A <= last <= _F)):
        return False
    if data[at - 1] == _PERCENT:
        return True
    for expected in (_ZERO, _ZERO, _U, _BACKSLASH):
        symbol, at = plain_before(data, at, traits)
        if symbol != expected:
            return False
    return True


@inlined
def word_starts(data: Array, at: int) -> int:
    """A mask with every place where a date or an identifier could begin, and some more."""
    inside = ascii_letters(data, at) & ascii_letters(data, at - 1)
    inside |= bytes_between(data, at, _ZERO, _NINE) & bytes_between(data, at - 1, _ZERO, _NINE)
    escaped = bytes_between(data, at - 2, _BACKSLASH, _BACKSLASH)
    escaped |= bytes_between(data, at - 6, _BACKSLASH, _BACKSLASH)
    escaped |= bytes_between(data, at - 3, _PERCENT, _PERCENT)
    no_start = bytes_between(data, at, 0, _SPACE) | bytes_between(data, at, 0x80, 0xBF)
    return ~(no_start | (inside & ~escaped))
