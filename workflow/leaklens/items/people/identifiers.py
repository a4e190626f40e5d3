"""Whose identifier is it? From the words around it in running text."""

import re
from collections.abc import Iterator

from leaklens.items.kinds.base import PatternKind
from leaklens.items.people.candidates import Candidate
from leaklens.items.people.context import asked_about, listed_before
from leaklens.items.people.names import name_before, name_line, names_in, tighten

WINDOW = 160

_NAME_AFTER = re.compile(
    r" ?\(([^()]{1,80})\)|,? (?:belongs to|is assigned to|is for) ([^.,;\n]{1,80})"
)
# Up to five words such as `'s record number is` or `, MRN:`, within one sentence.
_LINK = re.compile(
    r"(?:['’]s?)?(?:[\s,:;(#|=–—-]+(?:[a-z]+|[A-Z]{2,5}|(?:No|Nr|Number|Record|Account|Id)\.?))*[\s,:;(#|=–—-]*"
)
_MOST_LINKING_WORDS = 5


def identifiers_in_text(text: str, kind: PatternKind) -> Iterator[Candidate]:
    """Yield each identifier of the kind, with its owner if the text names one."""
    position = 0
    for span in kind.find(text):
        name = owner_of_identifier(text, *span, not_before=position)
        position = span.end
        yield Candidate(text[span.start : span.end], name, "phrase" if name else "no_name")


def owner_of_identifier(text: str, start: int, end: int, not_before: int = 0) -> str | None:
    """Return the name that the words round an identifier give as its owner's."""
    before = tighten(text[max(start - WINDOW, not_before) : start])
    after = _NAME_AFTER.match(text, end)
    return (
        (after and name_line(after[1] or after[2]))
        or _linked_name(before)
        or listed_before(before)
        or asked_about(before)
        or None
    )


def _linked_name(before: str) -> str | None:
    names = names_in(before.rpartition("\n\n")[2])
    if not names:
        return None
    head, name, link = before.rpartition(names[-1])
    is_near = len(re.findall(r"\w{2,}", link)) <= _MOST_LINKING_WORDS and _LINK.fullmatch(link)
    return name_before(head + name, len(head + name)) if name and is_near else None
