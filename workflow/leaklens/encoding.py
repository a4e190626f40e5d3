"""Text from files as people save them: with a BOM, in UTF-16, or in a Western code page."""

import codecs
import logging
import re
from pathlib import Path

from leaklens.errors import InputError

log = logging.getLogger(__name__)

# UTF-32 first: its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_CODE_PAGES = {"cp1252": "Windows-1252", "mac_roman": "Mac Roman", "cp850": "DOS code page 850"}
_WESTERN_LETTERS = frozenset("àáâãäåæçèéêëìíîïðñòóôõöøùúûüýþßœ")
_WESTERN_SIGNS = frozenset("\u00a0‘’‚“”„«»–—…•·€£¥§©®™°±×µ¿¡ºª²³¼½¾")
_SIGNS_INSIDE_WORDS = frozenset("\u00a0’–—·")
_NON_ASCII_RUN = re.compile(r"[^\x00-\x7f]+")
_LONGEST_WESTERN_RUN = 3
_SAMPLE_BYTES = 2**20
_REMEDY = 'Save it as UTF-8 (in a spreadsheet: "CSV UTF-8").'


def read_text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return decode_text(data, str(path))


def decode_text(data: bytes, name: str) -> str:
    """The text, with its line ends as they are. `name` is what messages call the file."""
    declared = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), None)
    encoding = declared or _unmarked_utf16(data) or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8":
            raise InputError(
                f"{name} starts as {encoding.upper().removesuffix('-SIG')} text but is damaged "
                f"at byte {error.start:,}. {_REMEDY}"
            ) from None
        text = _decode_code_page(data, name, line=data.count(b"\n", 0, error.start) + 1)
    text = text.rstrip("\x00\x1a")  # Padding, and the end-of-file mark of DOS programs.
    if "\x00" in text:
        raise InputError(f"{name} is no text file: it holds zero bytes. {_REMEDY}")
    return text.lstrip("\ufeff")


def _unmarked_utf16(data: bytes) -> str | None:
    head = data[:1024]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) * 4 <= len(head) or min(even, odd) * 8 > len(head):
        return None
    return "utf-16-le" if odd > even else "utf-16-be"


def _decode_code_page(data: bytes, name: str, line: int) -> str:
    """A wrong guess would change labels unseen, so only text that reads as Western is taken."""
    if b"\x00" in data.rstrip(b"\x00"):
        return data.decode("latin-1")  # No text at all, as the caller goes on to say.
    readable = data.decode("utf-8", errors="ignore")
    if len(readable.encode()) - len(readable) > len(data) - len(readable.encode()):
        raise InputError(f"{name}, line {line}: not UTF-8, unlike the rest of the file. {_REMEDY}")
    readings = {title: data.decode(page, "replace") for page, title in _CODE_PAGES.items()}
    fitting = [title for title, text in readings.items() if _reads_as_western(text)]
    # Windows-1252 is by far the likeliest. The rare ones are taken only without a rival.
    if len(fitting) == 1 or _CODE_PAGES["cp1252"] in fitting:
        log.warning(
            f"{name} is not UTF-8 (first at line {line}) and was read as {fitting[0]}. If that is "
            f"wrong, so are its accented letters. {_REMEDY}"
        )
        return readings[fitting[0]]
    raise InputError(
        f"{name}, line {line}: not UTF-8, and its encoding cannot be told for certain"
        f"{_likely_encoding(data)}. {_REMEDY}"
    )


def _reads_as_western(text: str) -> bool:
    for run in _NON_ASCII_RUN.finditer(text):
        if sum(map(str.isalpha, run[0])) > _LONGEST_WESTERN_RUN:
            return False
        for position in range(run.start(), run.end()):
            character = text[position]
            before, after = text[max(position - 1, 0) : position], text[position + 1 : position + 2]
            if character.lower() in _WESTERN_LETTERS:
                fits = not (character.isupper() and before.islower())
            elif before.isalpha() and after.isalpha():
                fits = character in _SIGNS_INSIDE_WORDS
            else:
                fits = character in _WESTERN_SIGNS
            if not fits:
                return False
    return True


def _likely_encoding(data: bytes) -> str:
    from charset_normalizer import from_bytes  # Slow to import, and needed only here.

    best = from_bytes(data[:_SAMPLE_BYTES]).best()
    return f" (perhaps {best.encoding})" if best else ""
