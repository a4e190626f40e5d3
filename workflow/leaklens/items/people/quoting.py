"""A body's quoted headers, and who wrote each part of it."""

import re
from collections.abc import Iterator

from leaklens.items.people.names import name_before, person_name

_QUOTE_MARKS = re.compile(r"^[ \t]*+(?:>[ \t]?)++", re.MULTILINE)
_SOFT_BREAK = re.compile(r"(?<=[^=\n])=\n")
_LEFTOVER_ENCODING = re.compile(r"^.{69,74}[^=\n]=$|=20$", re.MULTILINE)
_ESCAPES = {"=20": " ", "=09": "\t", "=3D": "="}
_HEADER_NAMES = "from|to|cc|bcc|reply-to|sent|date|subject|sent by|importance"
_PEOPLE_HEADER = re.compile(
    rf"^[ \t*]*+(?:from|to|cc|bcc|reply-to):\**"
    rf"(.*(?:\n(?![ \t*]*+(?:{_HEADER_NAMES}):)[^@;\n]*+[@;].*)*+)",
    re.IGNORECASE | re.MULTILINE,
)
_DATE = r"\d\d?/\d\d?/\d{2,4} \d\d?:\d\d"
# The lines with which Outlook, Lotus Notes and other programs begin someone else's text.
_ATTRIBUTION = re.compile(
    r"^[ \t*]*+(?:From:\**(?P<header>.*)"
    rf"|(?P<inline>.{{1,200}}?)(?:\son {_DATE}.{{0,30}}|\swrote:[ \t]*+$|\n[ \t]*+{_DATE}.{{0,8}}$)"
    r"|-{3,}+ ?(?:Original Message|Forwarded).*|Begin forwarded message:)",
    re.MULTILINE,
)
_ADDRESS_ONWARDS = re.compile(r"[<\[].*| on \d.*")


def readable(body: str) -> str:
    """Undo the quoted-printable breaks that forwarded text often keeps, and no header declares."""
    if "=" in body and _LEFTOVER_ENCODING.search(body):
        body = re.sub("|".join(_ESCAPES), lambda code: _ESCAPES[code[0]], _SOFT_BREAK.sub("", body))
    return with_plain_spaces(body)


def with_plain_spaces(text: str) -> str:
    """Replace the no-break spaces that mail programs and web pages put between any words."""
    return text.replace("\xa0", " ").replace("\u202f", " ")


def unquoted(text: str) -> str:
    """Remove the `>` marks at the start of each line."""
    return _QUOTE_MARKS.sub("", text)


def quoted_headers(text: str) -> Iterator[tuple[int, int]]:
    """Where unquoted text lists people after From, To and Cc."""
    for header in _PEOPLE_HEADER.finditer(text):
        yield header.span(1)


def without_headers(text: str) -> str:
    """Remove the quoted From, To and Cc lines."""
    return _PEOPLE_HEADER.sub("", text)


def attributions(text: str) -> Iterator[tuple[int, int]]:
    """Where the text names an author in a line such as `Orla Marsh <...> wrote:`."""
    for attribution in _ATTRIBUTION.finditer(text):
        if attribution["inline"]:
            yield attribution.span("inline")


def parts_by_author(body: str, sender: str | None) -> Iterator[tuple[str, str | None]]:
    """The unquoted text in parts, each with its author where that is known."""
    authors: dict[int, str | None] = {0: sender}
    announced: str | None = None
    for depth, block in _by_depth(body):
        # Text after a quotation goes back to whoever wrote at that depth before.
        authors = {level: name for level, name in authors.items() if level <= depth}
        authors.setdefault(depth, announced)
        position, announced, last_text = 0, None, len(block.rstrip())
        for attribution in _ATTRIBUTION.finditer(block):
            yield block[position : attribution.start()], authors[depth]
            position = attribution.end()
            author = _author(attribution["header"] or attribution["inline"] or "")
            if position < last_text:
                authors[depth] = author
            else:
                announced = author
        yield block[position:], authors[depth]


def _by_depth(body: str) -> Iterator[tuple[int, str]]:
    depth, lines = 0, list[str]()
    for line in body.split("\n"):
        marks = _QUOTE_MARKS.match(line)
        own = marks[0].count(">") if marks else 0
        if own != depth and line.strip():
            yield depth, "\n".join(lines)
            depth, lines = own, []
        lines.append(line[marks.end() :] if marks else line)
    yield depth, "\n".join(lines)


def _author(written: str) -> str | None:
    written = _ADDRESS_ONWARDS.sub("", written).strip(' \t"-')
    return person_name(written) or name_before(written, len(written))
