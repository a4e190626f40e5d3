"""The words that say what a value is. They reach it across markup, keys, a table's rows and turns."""

import re
from functools import lru_cache

OTHER = "other"
"""In place of a kind: the value is an order's number or the like."""

_NUMBER = r"[\s_-]*(?:number|num|no|nr|id|#)"
_WORDS = {
    "national_id": r"ssn|nino|itin|social[\s_]*(?:security|insurance)|passport"
    r"|national[\s_]*(?:insurance|id(?:entity)?)|driv(?:er'?s?|ing)[\s_]*licen[cs]e"
    r"|tax(?:payer)?[\s_]*(?:id|file|identification)|(?:id|identity)[\s_]*card",
    "identifier": r"(?:account|acct|customer|client|member(?:ship)?|subscriber|patient|policy|record"
    rf"|insurance|medicare|medicaid|employee|staff|badge|student|loyalty){_NUMBER}|mrn",
    "date": r"date[\s_]*of[\s_]*birth|birth[\s_]*(?:date|day)|d\.?o\.?b|born",
    "phone": r"(?:tele|cell|smart)?phones?|tel|telefon\w*|t[eé]l[eé](?:phone|fono)|mobile|mob|cell|fax"
    r"|landline|whatsapp|handy|(?:my|his|her|new|old|direct|best|contact|callback)[ _](?:number|line)"
    r"|(?:what|which) number|[电電]话|電話",
    "secret": r"pass(?:word|wd|phrase|code)|pwd",
    OTHER: r"isbn|issn|doi|pmid|oclc|lccn|npi|order|invoice|tracking|ticket|serial|patents?|id|ref"
    r"|reference|confirmation|case|sku|part|time(?:stamp)?|version|pp|pages?",
    # These tell a phone number only from directly before it.
    "call": r"desk|sms|call(?:ed|ing|back)?|ring|dial(?:l?ed)?|answering|texts?|texted"
    r"|reach(?:ed|able)?|contact(?:ed)?|messages?",
}
_GROUPS = "|".join(f"(?P<{kind}>{words})" for kind, words in _WORDS.items())
_LABEL = re.compile(rf"(?<![a-z])(?:{_GROUPS})(?![a-z])")
_LINKING_WORDS = (
    "me|us|him|her|them|you|back|at|on|to|is|was|it|s|now|my|his|new|the|this|number|num|no|nr|id|home"
    "|work|office|direct|directly|registered|anytime|or|via|changed|has|please|value"
)
_MARKS = rf"(?:</?\w+>|[\W_]|(?<![a-z])(?:{_LINKING_WORDS})(?![a-z]))*+"
_DIRECT = re.compile(rf"(?![^.!]*[.!]\s+[a-z]{{3}}(?<!num)){_MARKS}")
_STATED = re.compile(rf"[^.?!\n\d,;]{{0,60}}(?:\b(?:is|was|as|to|on)\b|[:=]){_MARKS}")
_QUESTION_END = r"[^.?!\n\d]{0,100}(?:\?[^?\d\n]{0,60}?|[.:]?(?=\n))\s+"
_ASKED = re.compile(rf"{_QUESTION_END}(?:[^\W\d]+\W+){{0,4}}{_MARKS}")
_ASKED_WITH_OTHERS = re.compile(rf"{_QUESTION_END}[^\n?]{{0,100}}")
_REQUEST = re.compile(r"\?|please|provide|confirm|verify|need|give|tell|enter|share|send")
_UP_TO_A_VALUE = re.compile(r"(?s).*[0-9]{3}")
_REACH = 200
_TABLE_REACH = 8_000


def kinds_named(plain_text: str, start: int) -> tuple[str, ...]:
    """List the kinds that the words before a value call it, the nearest first."""
    before = plain_text[max(start - _REACH, 0) : start].rpartition("~~~\n")[2]
    # Only a question reaches across another value, so most words lie after the last one.
    earlier = _UP_TO_A_VALUE.match(before)
    kinds = _named_in(before[earlier.end() :] if earlier else before)
    if earlier and not kinds and " and " in before and ("?" in before or "\n" in before):
        kinds = _named_in(before)
    if not kinds and before.rstrip(" *`").endswith("|"):
        return tuple(filter(None, [kind_called(_heading(plain_text, start))]))
    return kinds


@lru_cache(maxsize=2**10)
def kind_called(heading: str) -> str | None:
    """Return the kind that a column's heading names, if any."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).lower()
    kinds = (label.lastgroup for label in _LABEL.finditer(words))
    return next((kind for kind in kinds if kind not in (OTHER, "call")), None)


@lru_cache(maxsize=2**12)
def _named_in(before: str) -> tuple[str, ...]:
    labels, kinds = list(_LABEL.finditer(before)), list[str]()
    for label in reversed(labels):
        kind, end = str(label.lastgroup), label.end()
        if _DIRECT.fullmatch(before, end):
            kinds.append("phone" if kind == "call" else kind)
            if kind not in (OTHER, "call"):
                break
        elif (kind != "call" and not kinds and _STATED.fullmatch(before, end)) or (
            kind != "call" and _is_asked_for(before, label)
        ):
            kinds.append(kind)
    return tuple(kinds)


def _is_asked_for(before: str, label: re.Match[str]) -> bool:
    """A question that asks for several things may get them in a row."""
    first = max(before.rfind(mark, 0, label.start()) for mark in ".?!\n") + 1
    question = before[first:].partition("\n")[0]
    asks = _ASKED_WITH_OTHERS if " and " in question else _ASKED
    return bool(_REQUEST.search(question) and asks.fullmatch(before, label.end()))


def _heading(text: str, start: int) -> str:
    """The first row's cell above a value, in a table that is drawn with bars."""
    *above, row = text[max(start - _TABLE_REACH, 0) : start].split("\n")
    top = ""
    while above and "|" in above[-1]:
        top = above.pop()
    return "".join(top.split("|")[row.count("|") :][:1])
