"""Code points in UTF-8, and tables of what leaklens.base.text and the kinds say about each."""

import re
import sys
from functools import cache

import numpy as np

from leaklens.base.text import HANGUL, LATIN, LETTER, WORD_CHARACTER, fold_character
from leaklens.counting.kernels.compiling import Array, inlined
from leaklens.counting.kernels.vectors import WIDTH, bytes_between, count_set, first_bits
from leaklens.items.kinds import LINE_BREAKS, PLAIN_FORMS, date, email, identifier, phone

SEPARATOR = 0xFF
"""Stands between documents. UTF-8 never holds it, and it reads as a character without traits."""

IS_WORD, IS_LETTER, IS_SPACE, IS_LINE_BREAK, IS_LATIN, IS_HANGUL = (1 << bit for bit in range(6))
IS_LOCAL, IS_PHONE_GAP, IS_DATE_GAP, IS_IDENTIFIER_GAP = (1 << bit for bit in range(6, 10))
_PLAIN_SHIFT = 10
_CASED_PLANES_END = 0x20000


def _every_character(end: int = sys.maxunicode + 1) -> str:
    code_points = np.arange(end, dtype="<u4")
    return code_points.tobytes().decode("utf-32-le", "surrogatepass")


@cache
def trait_table() -> Array:
    """Each character's traits, and above them its form in `plain` text."""
    traits = fold_table().copy()
    traits[list(PLAIN_FORMS)] = list(map(ord, PLAIN_FORMS.values()))
    traits <<= _PLAIN_SHIFT
    text = _every_character()
    words = [run.span() for run in re.finditer(f"{WORD_CHARACTER}+", text)]
    for start, end in words:
        traits[start:end] |= IS_WORD | IS_LOCAL
        for run in re.compile(f"{LETTER}+").finditer(text, start, end):
            traits[run.start() : run.end()] |= IS_LETTER
    for characters, trait in (
        (re.findall(r"\s", text), IS_SPACE),
        (LINE_BREAKS, IS_LINE_BREAK),
        (re.findall(f"[{HANGUL}]", text[:0x10000]), IS_HANGUL),
        (email.LOCAL_PUNCTUATION, IS_LOCAL),
        (phone.SEPARATORS, IS_PHONE_GAP),
        (date.SEPARATORS, IS_DATE_GAP),
        (identifier.SEPARATORS, IS_IDENTIFIER_GAP),
    ):
        traits[[ord(character) for character in characters]] |= trait
    latin = [ord(character) for character in re.findall(f"[{LATIN}]", text[:0x10000])]
    traits[np.isin(traits >> _PLAIN_SHIFT, latin, kind="table")] |= IS_LATIN
    return traits


@cache
def fold_table() -> Array:
    """What each code point becomes when its case is folded."""
    folds = np.arange(sys.maxunicode + 1, dtype=np.int32)
    text, page_size = _every_character(_CASED_PLANES_END), 256
    for first in range(0, len(text), page_size):
        page = text[first : first + page_size]
        if page.casefold() != page or page.lower() != page:
            folds[first : first + page_size] = [ord(fold_character(c)) for c in page]
    return folds


@inlined
def decode(data: Array, at: int) -> tuple[int, int]:
    """The code point that starts here, and where the next one starts."""
    lead = int(data[at])
    if lead < 0x80:
        return lead, at + 1
    if lead == SEPARATOR:
        return 0, at + 1
    width = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    code_point = lead & (0x7F >> width)
    for i in range(1, width):
        code_point = code_point << 6 | (data[at + i] & 0x3F)
    return code_point, at + width


@inlined
def encode(code_point: int, data: Array, at: int) -> int:
    """Write a code point, and return its end."""
    if code_point < 0x80:
        data[at] = code_point
        return at + 1
    width = 2 + (code_point >= 0x800) + (code_point >= 0x10000)
    for i in range(width - 1, 0, -1):
        data[at + i] = 0x80 | (code_point & 0x3F)
        code_point >>= 6
    data[at] = (0xF00 >> width | code_point) & 0xFF
    return at + width


@inlined
def previous(data: Array, at: int) -> int:
    """The start of the character that ends here."""
    at -= 1
    while data[at] & 0xC0 == 0x80:
        at -= 1
    return at


@inlined
def traits_at(data: Array, at: int, traits: Array) -> int:
    """The traits of the character that starts here."""
    return int(traits[decode(data, at)[0]])


@inlined
def plain_at(data: Array, at: int, traits: Array) -> tuple[int, int]:
    """The plain form of the character that starts here, and where the next one starts."""
    code_point, end = decode(data, at)
    return int(traits[code_point]) >> _PLAIN_SHIFT, end


@inlined
def plain_before(data: Array, at: int, traits: Array) -> tuple[int, int]:
    """The plain form of the character that ends here, and where it starts."""
    start = previous(data, at)
    return plain_at(data, start, traits)[0], start


@inlined
def skip_back(data: Array, at: int, traits: Array, trait: int) -> int:
    """The start of the run of characters with this trait that ends here."""
    while traits_at(data, previous(data, at), traits) & trait:
        at = previous(data, at)
    return at


@inlined
def splits_word(data: Array, at: int, traits: Array) -> bool:
    """Whether there are word characters on both sides of this place."""
    both = traits_at(data, at, traits) & traits_at(data, previous(data, at), traits)
    return both & IS_WORD != 0


@inlined
def ends_in_hangul(data: Array, at: int, traits: Array) -> bool:
    """Whether the character that ends here is Hangul."""
    return traits_at(data, previous(data, at), traits) & IS_HANGUL != 0


@inlined
def ascii_letters(data: Array, at: int) -> int:
    """A mask of the bytes that are letters of ASCII."""
    return bytes_between(data, at, 0x41, 0x5A) | bytes_between(data, at, 0x61, 0x7A)


@inlined
def count_characters(data: Array, start: int, end: int) -> int:
    """The number of code points between two bytes."""
    count = end - start
    while start < end:
        count -= count_set(first_bits(bytes_between(data, start, 0x80, 0xBF), end - start))
        start += WIDTH
    return count
