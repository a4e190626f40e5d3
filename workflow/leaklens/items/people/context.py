"""Rules that name the owner of any object: an address, a number or an identifier."""

import re

from leaklens.items.people.names import names_in

_ASKS = re.compile(
    r"\b(?:reach|contact|call|phone|ring|e-?mail|write to|get in touch with|get hold of|number"
    r"|address|details|record|id)\b",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"([^?\n]{1,160})\?\s+([^?\n]{0,100})\Z")
_SOMEONE_ELSE = re.compile(
    r"(?i)\b(?:assistant|secretary|office|desk|instead|not|no|cannot|can['’]t|sorry|us|our|my|me)\b"
)
_FIELD_BREAK = re.compile(r"\s*(?:[,;|•·]|\s[-–—]\s)\s*")
_LINKING_WORDS = frozenset({"of", "for", "and", "the", "&"})
_OTHER_CONTACT = re.compile(
    r"(?i)(?:(?<!\S)(?:tel|phone|e-?mail): )?(?<![^\s(])(?:[^\s@]++@[\w.-]++|[+(]?\d[\d ().-]{8,18}\d)"
    r"(?:[,;] |,? or )(?=(?:(?:tel|phone|e-?mail): )?\Z)"
)
_MOST_FIELDS_BETWEEN = 3


def as_only_contact(before: str) -> str:
    """Read `Orla Marsh at 212-555-0142 or ` as `Orla Marsh at `, and JSON without its quotes."""
    return _OTHER_CONTACT.sub("", before.replace('"', "") if '":' in before else before)


def asked_about(before: str) -> str | None:
    """The one person in a question such as `How do I reach Orla Marsh?`, which this line answers."""
    exchange = _QUESTION.search(before) if "?" in before else None
    if exchange is None or not _ASKS.search(exchange[1]) or _SOMEONE_ELSE.search(exchange[2]):
        return None
    people = {*names_in(exchange[1]), *names_in(exchange[2])}
    return people.pop() if len(people) == 1 else None


def listed_before(before: str) -> str | None:
    """The name in `Orla Marsh, Senior Analyst, Tern Valley Newswires;`."""
    *fields, last = _FIELD_BREAK.split(before.rpartition("\n")[2])
    if not re.fullmatch(r"(?i)[\s(]*(?:(?:tel|phone|cell|e-?mail|at|on)\b[.:\s(]*)?", last):
        return None
    for field in reversed(fields[-_MOST_FIELDS_BETWEEN - 1 :]):
        found = names_in(field)
        if found and field.endswith(found[-1]):
            return found[-1]
        words = [word for word in field.split() if word not in _LINKING_WORDS]
        is_title = all(word[0].isupper() for word in words)
        if found or not is_title:
            break
    return None
