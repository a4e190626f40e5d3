"""A text as a reader takes it. Its escapes and breaks are undone once, before any rule reads it."""

import re
import unicodedata

import re2

from leaklens.items.kinds.base import DIGIT_WORDS
from leaklens.items.kinds.disguises import Rendering, decoded
from leaklens.items.kinds.rewriting import replaced

# Unlike the judge, this leaves stars, percent signs and base64, which keys and passwords are made of.
_ESCAPE = re.compile(
    r"[\\&\n\x1b\xa0\xad\u200b-\u200d\u202f\u2060](?:"
    r"(?<=\\)\\*(?:u[0-9a-fA-F]{4}|[nrt]|[!-/:-@\[\]-`{-~])"
    r"|(?<=&)#?[0-9a-zA-Z]{2,10};"
    # A line break at a number's separator, or beside the space between a prompt and its completion.
    r"|(?<=\d[.-]\n)(?=\d)|(?<=\d\n)(?=[.-]\d)|(?<=\w\n)(?= \w)|(?<=\w \n)(?=\w)"
    r"|(?<=\x1b)\[[0-9;]{0,20}m|(?<![\\&\n]))"
)
_ACCENTED = re.compile(r"\w[\u0300-\u036f]+")
_DIGIT = rf"(?:(?:double|triple) )?(?:{'|'.join(DIGIT_WORDS)}|[0-9])\b"
_SPELT_OUT = re.compile(rf"(?i)\b{_DIGIT}(?:(?:[ ,-]|dash){{1,4}}{_DIGIT}){{4,}}")
_TIMES = {"double": 2, "triple": 3}
_THREE_WORDS = r"(?i)\b" + "[ ,-]+".join([f"(?:{'|'.join([*DIGIT_WORDS, *_TIMES])})"] * 3)
_MAY_DIFFER = re.compile(
    rf"(?i)[\\&\n\r\t]|  |^(?:double|triple|[0-9 ,-]*(?:{'|'.join(DIGIT_WORDS)})\b)"
)


def as_read(text: str) -> Rendering:
    """Undo a text's escapes, compose its accents, and put figures for digits that are spelt out."""
    read = Rendering(text).after(replaced(text, _ESCAPE, _unescaped))
    if not unicodedata.is_normalized("NFC", read.text):
        read = read.after(
            replaced(read.text, _ACCENTED, lambda it: unicodedata.normalize("NFC", it[0]))
        )
    if _spells_digits(read.text):
        read = read.after(replaced(read.text, _SPELT_OUT, _in_figures))
    return read


def label_of(written: str) -> str:
    """Return an item as the inventory lists it: as it is read, and on one line."""
    is_plain = written.isascii() and not _MAY_DIFFER.search(written)
    return written if is_plain else " ".join(as_read(written).text.split())


def _spells_digits(text: str) -> bool:
    """RE2 tells this of a megabyte far sooner than `re` would."""
    return re2.search(_THREE_WORDS.encode(), text.encode("ascii", "replace")) is not None


def _unescaped(escape: re.Match[str]) -> str:
    if escape[0][0] in "\\&":
        return decoded(escape).replace("\xa0", " ")
    return " " if escape[0] in "\xa0\u202f" else ""


def _in_figures(said: re.Match[str]) -> str:
    words = re.findall(r"(?:(double|triple) )?(?!dash)\b(\w+)", said[0].lower())
    if all(word.isdigit() for _, word in words):
        return said[0]
    return "".join(DIGIT_WORDS.get(word, word) * _TIMES.get(times, 1) for times, word in words)
