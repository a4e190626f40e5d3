"""The proof of an erasure: a search of the copy's own bytes.

It uses none of the readers, writers and spellings that made the copy, so that a fault of theirs
cannot hide itself. It knows fewer disguises than they do, and sees what they never look at: unused
dictionary entries, buffers that no row points to, statistics and metadata.
"""

import base64
import bz2
import codecs
import gzip
import html
import lzma
import mmap
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, AnyStr, NamedTuple
from urllib.parse import unquote

import ahocorasick
import zstandard

_PIECE, _OVERLAP = 2**22, 2**13
_ZSTD = b"\x28\xb5\x2f\xfd"
_OPENERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    _ZSTD: zstandard.open,
}
_COLUMNAR = (b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_STRAY_BYTES = re.compile("[\udc80-\udcff]+")
_ESCAPE = re.compile(r"\\++(?:u([dD][89abAB]\w\w)\\++u(\w{4})|u([0-9a-fA-F]{4})|([nrt])|(?=/))")
_ACCENTS = re.compile("[\u0300-\u036f\u200b-\u200d\xad]+")
_NOT_LETTER = re.compile(r"[\W_]+")
_MARKS_IN_ASCII = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_ARROW_SCHEMA = re.compile(rb"/////[A-Za-z0-9+/]{16,}")
# Among packed numbers and offsets, a shorter text or number turns up by chance.
_FEWEST_BYTES, _FEWEST_DIGITS = 6, 9

# In a column the cells touch, so there a capital after a small letter begins a word too.
_START = r"(?:(?<![A-Za-z0-9\xc0-\u052f])|(?<=[a-z])(?=[A-Z])(?<![A-Z]..))"
# Parquet puts a cell's length after the cell before it, and that byte may read as a letter.
_END = r"(?:(?![A-Za-z0-9\xc0-\u052f])|(?<=[a-z])(?=[A-Z])|(?=(?s:..?)\x00\x00))"
_THAI = "\u0e00"
_BETWEEN_NAMES = r"(?:[ _.+\n-]|, ?| [A-Z]\.? )"


class Sought(NamedTuple):
    """A label that must be gone from the copy."""

    sort: str
    """`name`, or the name of the label's kind."""
    label: str


class Proof:
    """A search for some labels, which shares no code with the scrubber."""

    def __init__(self, sought: Iterable[Sought]) -> None:
        self._by_letters = ahocorasick.Automaton()
        self._packed: dict[bytes, Sought] = {}
        for one in sorted(set(sought)):
            for letters, pattern in _forms(one):
                others = self._by_letters.get(letters, ())
                self._by_letters.add_word(letters, (*others, (one, pattern)))
                if letters.isdecimal() and _FEWEST_DIGITS <= len(letters) < 19:
                    self._packed[int(letters).to_bytes(8, "little")] = one
        self._by_letters.make_automaton()

    def left_in_text(self, text: str, shortest: int = 0) -> set[Sought]:
        """The labels that a text still holds, of those with at least `shortest` bytes."""
        text = _readable(text)
        if not len(self._by_letters):
            return set()
        # Only a label whose letters stand in a row needs its pattern tried.
        possible = {forms for _, forms in self._by_letters.iter(_letters(text))}
        return {
            one
            for forms in possible
            for one, pattern in forms
            if len(one.label.encode()) >= shortest and _compiled(pattern).search(text)
        }

    def left_in_file(self, path: Path, encoding: str | None = None) -> set[Sought]:
        """The labels that a file's bytes still hold, after decompression."""
        with path.open("rb") as file:
            head = file.read(8)
        left = set[Sought]()
        if not head.startswith(_COLUMNAR):
            for text in _overlapping(_decoded(_pieces(path, head), encoding)):
                left |= self.left_in_text(text)
            return left
        for data in _overlapping(_columnar_pieces(path)):
            left |= self.left_in_text(data.decode(errors="replace"), _FEWEST_BYTES)
            left |= {one for packed, one in self._packed.items() if packed in data}
        return left


def _forms(sought: Sought) -> Iterator[tuple[str, str]]:
    """The letters and digits of each way to write it, and a pattern for it among other text."""
    label = _readable(sought.label)
    words = [word for word in _NOT_LETTER.split(label) if word]
    if not words:
        return
    before, after = _START, _END
    if sought.sort == "name":
        orders = {tuple(words)} | {(words[0], words[-1]), (words[-1], words[0])}
        for order in orders if words[1:] and len(words[0]) > 1 < len(words[-1]) else [tuple(words)]:
            body = _BETWEEN_NAMES.join(f"(?i:{re.escape(word)})" for word in order)
            yield _letters(" ".join(order)), _bounded(body, label, before, after)
        return
    if sought.sort == "email":  # Not the end or the start of a longer address.
        body = f"(?i:{re.escape(label)})"
        before, after = before + r"(?<![\w.+'-][._+'-])(?<![_+-])", after + r"(?![.-]\w)"
    elif "phone" in sought.sort:
        digits = re.sub(r"\D", "", label)
        words = list(digits[1:] if (is_american := re.fullmatch(r"1\d{10}", digits)) else digits)
        code = r"\+" if label.startswith("+") and not is_american else r"(?:\+?1[ .(-]{0,2})?"
        body = code + r"[ .()-]{0,2}".join(words)
        before, after = r"(?<![^\W_])(?<!\d[.-])", r"(?![^\W_])(?![.-]\d)"
        before += r"(?<!\+)(?<!\+\d\W)(?<!\+\d\d\W)(?<!\+\d{3}\W)"  # Another country's.
    else:
        body = f"(?i:{re.escape(label)})"
        before, after = before + r"(?<!\d[.-])", after + r"(?![.-]\d)"
    yield (
        _letters("".join(words) if "phone" in sought.sort else label),
        _bounded(body, label, before, after),
    )


def _bounded(body: str, label: str, before: str, after: str) -> str:
    """Put bounds round a pattern, at each end where its script has them.

    Scripts from Thai onwards put no space between words.
    """
    opening = before if label[0] < _THAI else ""
    closing = after if label[-1] < _THAI else ""
    return opening + body + closing


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def _letters(text: str) -> str:
    """The letters and digits of a text, without initials, which a name may have or lack."""
    data = re.sub(r" [A-Z]\.?(?= )", "", text).lower().encode(errors="replace")
    return data.translate(None, _MARKS_IN_ASCII).decode("latin-1")


def _readable(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        with suppress(ValueError):
            if code := "".join(filter(None, escape.group(1, 2, 3))):
                return bytes.fromhex(code).decode("utf-16-be")
        return "\n" if escape[4] else ""

    text = html.unescape(unquote(_ESCAPE.sub(character, text)))
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text))


def _pieces(path: Path, head: bytes) -> Iterator[bytes]:
    opener = next((one for magic, one in _OPENERS.items() if head.startswith(magic)), open)
    with opener(path, "rb") as stream:
        yield from iter(partial(stream.read, _PIECE), b"")


def _decoded(pieces: Iterator[bytes], encoding: str | None) -> Iterator[str]:
    first = next(pieces, b"")
    marked = next((name for mark, name in _MARKS.items() if first.startswith(mark)), None)
    if b"\0" in first[:2] and not marked:
        marked = "utf-16-le" if first[0] else "utf-16-be"
    if encoding and encoding.startswith(("utf-16", "utf-32")) and b"\0" not in first:
        encoding = None  # The copy of text files is a list of them, in ASCII.
    decoder = codecs.getincrementaldecoder(marked or encoding or "utf-8")("surrogateescape")
    for piece in chain([first], pieces):
        # What is no UTF-8 is most likely Windows-1252.
        yield _STRAY_BYTES.sub(
            lambda run: run[0].encode(errors="surrogateescape").decode("cp1252", "replace"),
            decoder.decode(piece),
        )


def _columnar_pieces(path: Path) -> Iterator[bytes]:
    """The file as it is, then each zstd frame in it, and the schema that Parquet holds in base64."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        yield from (data[start : start + _PIECE] for start in range(0, len(data), _PIECE))
        at = 0
        while (at := data.find(_ZSTD, at)) >= 0:
            frame, end, content = zstandard.ZstdDecompressor().decompressobj(), at, [b"\0"]
            with suppress(zstandard.ZstdError):  # The four bytes stood there by chance.
                while not frame.eof and end < len(data):
                    content.append(frame.decompress(data[end : end + 2**14]))
                    end += 2**14
            yield b"".join(content)
            at += len(_ZSTD)
        for schema in _ARROW_SCHEMA.findall(data[-_PIECE:]):
            yield b"\0" + base64.b64decode(schema[: len(schema) // 4 * 4])


def _overlapping(pieces: Iterable[AnyStr]) -> Iterator[AnyStr]:
    """Cut at white space, so that no cut makes a word of half a word."""
    waiting = None
    for piece in pieces:
        waiting = piece if waiting is None else waiting + piece
        if len(waiting) >= _PIECE:
            space = b" " if isinstance(waiting, bytes) else " "
            end = waiting.rfind(space, -_OVERLAP) + 1 or len(waiting)
            yield waiting[:end]
            again = end - _OVERLAP
            waiting = waiting[waiting.find(space, again, again + _OVERLAP // 2) + 1 or again :]
    if waiting:
        yield waiting
