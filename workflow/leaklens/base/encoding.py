"""Text from files as people save them: in UTF-8, UTF-16, UTF-32 or a Western code page."""

import codecs
import logging
from collections.abc import Sequence
from pathlib import Path

from leaklens.base.errors import InputError

log = logging.getLogger(__name__)

_CODE_PAGES = {"cp1252": "Windows-1252", "mac_roman": "Mac Roman", "cp850": "DOS code page 850"}
_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_REMEDY = 'Save it as UTF-8 (in a spreadsheet: "CSV UTF-8"), or name its encoding with `encoding:`.'


def known_encoding(name: str) -> str:
    """Return Python's name for an encoding. Raise ValueError if it is none."""
    try:
        b"a".decode(name, "ignore")
    except (LookupError, UnicodeError):
        raise ValueError(f"`{name}` is no encoding. Write it as in cp1251 or shift_jis") from None
    return codecs.lookup(name).name


def read_text(path: Path) -> str:
    """Read a text file in whichever known encoding it has."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    return decode_text(data, str(path))


def decode_text(data: bytes, name: str, encoding: str | None = None) -> str:
    """Decode a file, with its line ends as they are. `name` is what messages call the file."""
    used = encoding_of(data, name, encoding)
    try:
        text = data.decode(used)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {line}: not {used} text. {_REMEDY}") from None
    warn_if_guessed(name, used, encoding)
    text = text.rstrip("\x00\x1a")  # Padding, and the end-of-file mark of DOS programs.
    if "\x00" in text:
        raise InputError(f"{name} is no text file: it holds zero bytes. {_REMEDY}")
    return text.lstrip("\ufeff")


def encoding_of(data: bytes, name: str, named: str | None = None, *, is_whole: bool = True) -> str:
    """Return the `named` encoding, or else the one that the data is in.

    Unless `data` is the whole file, its end may be inside a character.
    """
    if named is not None:
        return named
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(data, is_whole)
        if "\0" not in text.rstrip("\0"):  # UTF-16 can be valid UTF-8 too.
            return "utf-8-sig" if text.startswith("\ufeff") else "utf-8"
        line = 1
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    if (found := detected_encoding(data if is_whole else data[: len(data) // 4 * 4])) is None:
        raise InputError(f"{name}, line {line}: not UTF-8, nor another known encoding. {_REMEDY}")
    return found


def detected_encoding(
    data: bytes, among: Sequence[str] = (*_UNICODE, *_CODE_PAGES), most_mess: float = 0.2
) -> str | None:
    """Guess which of these encodings the data is in.

    None if, in each of them, more than the share `most_mess` of the characters look misplaced.
    """
    from charset_normalizer import from_bytes  # Slow to import, and rarely needed.

    best = from_bytes(data, cp_isolation=list(among), threshold=most_mess).best()
    return best.encoding if best else None


def warn_if_guessed(name: str, used: str, named: str | None) -> None:
    """Warn if a file was read in a code page that nobody named."""
    if named is None and used in _CODE_PAGES:
        log.warning(
            f"{name} is not UTF-8, and was read as {_CODE_PAGES[used]}. If that is wrong, so are "
            f"all letters beyond A to Z. {_REMEDY}"
        )
