"""Whether a passage may be about somebody. Only plain English that shows no sign of it is not."""

import re
from typing import Literal

from leaklens.items.people.lexicon import is_word
from leaklens.items.people.name_search import name_spans
from leaklens.items.people.streets import streets_in

Sign = Literal["name", "street", "code", "person", "first_person", "private_matter", "language"]

_WORD = re.compile(r"[^\W\d_]{2,}")
_CODE = re.compile(
    r"(?:\d[ ./-]?){7}|\b(?=\w*\d)(?=\w*[^\W\d])\w{10,}|\b\w*[a-z][A-Z]\w{14,}|\w@\w"
)
_PERSON = re.compile(
    r"\b(?:he|she|him|his|hers?|mrs?|ms|dr|patient|client|tenant|employee|applicant|candidate|caller"
    r"|claimant|student|pupil|resident|colleague|wife|husband|son|daughter|mother|father)s?\b",
    re.IGNORECASE,
)
_OF_ONESELF = re.compile(r"\b(?:I|[Mm]y|me)\b[^.!?\n]*(?:[.!\n]|\Z)")
_PRIVATE_MATTER = re.compile(
    r"\b(?:diagnos|prescri|symptom|pregnan|therap|medicat|salar|divorc|convict|arrest|debt|born\b"
    r"|(?:password|passcode|passphrase|pin|code)(?: for [^.\n]{1,40})?(?: is|:))",
    re.IGNORECASE,
)
_FEWEST_KNOWN_WORDS = 0.7


def why_personal(sentences: str, *, is_reply: bool) -> Sign | None:
    """Return the first sign that some sentences are about somebody, or None if they have none.

    An assistant's `I`, in a reply, is nobody.
    """
    words = _WORD.findall(sentences)
    signs: tuple[tuple[Sign, object], ...] = (
        ("street", any(streets_in(sentences))),
        ("name", any(name_spans(sentences))),
        ("code", _CODE.search(sentences)),
        ("person", _PERSON.search(sentences)),
        ("first_person", not is_reply and _OF_ONESELF.search(sentences)),
        ("private_matter", _PRIVATE_MATTER.search(sentences)),
        ("language", sum(map(is_word, words)) <= _FEWEST_KNOWN_WORDS * len(words)),
    )
    return next((sign for sign, is_there in signs if is_there), None)
