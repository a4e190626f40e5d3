"""The owner of a block of contact details."""

import re

from leaklens.items.kinds.base import Span
from leaklens.items.kinds.email import Email
from leaklens.items.people.names import fits_address, name_line, surname

LINES_ABOVE = 10
LONGEST_LINE = 100

_EMAIL = Email()
_PROSE = re.compile(r"(?:\b[a-z]{2,}\b[ ,]+){3}[a-z]|[?!]$")
_SOMEONE_ELSE = re.compile(r"(?i)\b(?:assistant|asst|secretary)\b ?[:(]|^(?:to|cc):")


def signature_owner(text: str, span: Span, author: str | None) -> str | None:
    """The name above an address or number that stands on a line of contact details."""
    reach = LINES_ABOVE * LONGEST_LINE
    *above, start = text[max(span.start - reach, 0) : span.start].split("\n")
    rest, *below = text[span.end : span.end + 3 * LONGEST_LINE].split("\n")
    if _is_prose(start) or _is_prose(rest) or _SOMEONE_ELSE.search(start):
        return None

    paragraphs: list[list[str]] = [[start]]
    for line in reversed(above[-LINES_ABOVE:]):
        if _is_prose(line) or _SOMEONE_ELSE.search(line):
            break
        if re.search(r"\w", line):
            paragraphs[-1].insert(0, line)
        elif paragraphs[-1]:
            paragraphs.append([])
    address = text[span.start : span.end] if "@" in text[span.start : span.end] else ""
    own, earlier = (
        [n for n in (name_line(line, address) for line in p) if n] for p in [*paragraphs, []][:2]
    )

    # Companies and towns look like names too, so a name that something confirms comes first.
    block = " ".join([*paragraphs[0], text[span.start : span.end], rest, *below[:2]])
    addresses = [block[found.start : found.end] for found in _EMAIL.find(block)]
    confirmed = [
        name
        for name in own or earlier
        if (author and surname(name) == surname(author))
        or any(fits_address(name, address) for address in addresses)
    ]
    if len(own) > 1 and (entry := _own_entry(paragraphs[0])):
        return entry
    if confirmed:
        return confirmed[-1]
    if author and author.split()[0] in (line.strip(" \t-") for line in paragraphs[0]):
        return author  # Signed with the first name alone.
    return next(iter(own), None)


def _own_entry(lines: list[str]) -> str | None:
    """In a list of several people, the name that follows the previous person's details."""
    for position in range(len(lines) - 1, 0, -1):
        follows_details = re.search(r"@|\d{3}\D{0,2}\d{4}", lines[position - 1])
        if follows_details and (name := name_line(lines[position])):
            return name
    return None


def _is_prose(line: str) -> bool:
    return len(line.strip()) > LONGEST_LINE or _PROSE.search(line) is not None
