"""One message as text, whatever is wrong with its headers, charset or transfer encoding."""

import binascii
import codecs
import email.message
import html
import math
import re
from contextlib import suppress
from email.errors import MessageError
from email.header import decode_header
from email.parser import BytesParser
from typing import NamedTuple

from leaklens.base import detected_encoding, known_encoding
from leaklens.base.text import without_surrogates

_HEADER_LINE = re.compile(rb"[A-Za-z][!-9;-~]*:")
_USUAL_HEADER = re.compile(
    rb"^(?:from|to|date|subject|message-id|received|return-path):", re.IGNORECASE | re.MULTILINE
)
_HEADERS_LOOKED_AT = 2**16
_ENCODED_WORDS = re.compile(r"=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s+=\?[^?\s]+\?[bq]\?[^?]*\?=)*", re.I)
# Programs declare the first three for any Western text, and the others are no charsets.
_SAY_NOTHING = (
    *("ascii", "iso8859-1", "utf-8"),
    *("idna", "punycode", "unicode-escape", "raw-unicode-escape"),
)
_INVISIBLE_HTML = re.compile(r"(?is)<(style|script|title)\b.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)")
_HTML_BREAK = re.compile(r"(?i)<(?:br|/p|/div|/tr|/li|/h\d)\b[^<>]*>")
# Wherever else a browser sets two texts apart, they must not run into one word.
_HTML_BLOCK = re.compile(
    r"(?i)</?(?:p|div|tr|li|h\d|hr|table|caption|[uod]l|d[td]|blockquote|pre|address|center|section"
    r"|article|header|footer|nav|aside|main|figure|figcaption|fieldset|legend|option)\b[^<>]*>"
)
_HTML_CELL = re.compile(r"(?i)</?(?:t[dh]|img|button|input)\b[^<>]*>")


class Message(NamedTuple):
    """One mail's headers and text."""

    headers: dict[str, str]
    """By lower-case name, unfolded and decoded. Repeated headers are joined by commas."""
    body: str
    """The text parts, with lines that end in a line feed."""


def is_message(raw: bytes) -> bool:
    """Whether these bytes start with the headers of a mail."""
    head = _with_line_feeds(raw[:_HEADERS_LOOKED_AT]).partition(b"\n\n")[0]
    usual = {name.lower() for name in _USUAL_HEADER.findall(head)}
    return len(usual) >= 2 or (b"from:" in usual and b"@" in head)


def parse_message(raw: bytes) -> Message | None:
    """Parse a mail. None if it cannot be read at all."""
    try:
        parsed = BytesParser().parsebytes(_mend_headers(_with_line_feeds(raw)))
        body = _body(parsed)
    except (RecursionError, ValueError, TypeError, MessageError):
        return None
    headers: dict[str, list[str]] = {}
    for name, value in parsed.raw_items():
        text = _decode(value.encode("ascii", "surrogateescape"), None)
        text = _ENCODED_WORDS.sub(_decode_words, text) if "=?" in text else text
        headers.setdefault(name.lower(), []).append(" ".join(text.split()))
    return Message({name: ", ".join(values) for name, values in headers.items()}, body)


def _with_line_feeds(raw: bytes) -> bytes:
    return raw.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n").lstrip(b"\n")


def _mend_headers(raw: bytes) -> bytes:
    """Fold a stray line into the header above it; the parser would start the body there."""
    head, blank, body = raw.partition(b"\n\n")
    lines = head.split(b"\n")
    proper = [_HEADER_LINE.match(line) is not None for line in lines]
    if True not in proper:
        return raw
    for position in range(len(proper) - proper[::-1].index(True)):
        if not proper[position]:
            lines[position] = b" " + lines[position]
    return b"\n".join(lines) + blank + body


def _body(message: email.message.Message) -> str:
    parts = [
        part
        for part in message.walk()
        if not part.is_multipart() and part.get_content_disposition() != "attachment"
    ]
    # A multipart message whose boundary never comes has one part, which is text after all.
    plain = "\n".join(
        _text(part)
        for part in parts
        if part.get_content_type() == "text/plain" or part.get_content_maintype() == "multipart"
    )
    pages = (_text(part) for part in parts if part.get_content_type() == "text/html")
    page = "\n".join(map(_without_markup, pages))
    if not plain.strip():
        return page
    # The plain part may only say that the message needs another program, or be a list's footer.
    return f"{plain}\n{page}" if len(page.split()) > 2 * len(plain.split()) else plain


def _text(part: email.message.Message) -> str:
    content = part.get_payload(decode=True)
    text = _decode(content, part.get_content_charset()) if isinstance(content, bytes) else ""
    return text.replace("\r\n", "\n")


def _without_markup(page: str) -> str:
    page = _HTML_BREAK.sub("\n", " ".join(_INVISIBLE_HTML.sub("", page).split()))
    page = _HTML_CELL.sub("\t", _HTML_BLOCK.sub("\v", page))
    page = re.sub(r"&#\d{9,};?|<(?![^<>\s]+@)[^<>]*>", "", page)
    lines = (
        "\n".join(filter(None, (re.sub(r"[ \t]+", " ", part).strip() for part in line.split("\v"))))
        for line in page.split("\n")
    )
    return html.unescape("\n".join(lines))


def _decode(content: bytes, declared: str | None) -> str:
    """Decode text by its declared charset, or by one that fits it better.

    Charsets are often declared wrongly, so UTF-8 is always in the running.
    """
    charset = "cp1252"
    with suppress(ValueError):
        name = known_encoding(declared or "ascii")
        charset = charset if name in _SAY_NOTHING else name
    if not content.isascii() or charset.startswith(("utf-16", "utf-32")):
        charset = detected_encoding(content, ["utf_8", charset], most_mess=math.inf) or "latin-1"
    return without_surrogates(content.decode(charset, "replace"))


def _decode_words(words: re.Match[str]) -> str:
    try:
        pieces = decode_header(words[0])
    except (MessageError, binascii.Error, ValueError):
        return words[0]
    return "".join(p if isinstance(p, str) else _decode(p, charset) for p, charset in pieces)
