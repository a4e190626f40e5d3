"""Which digits are a phone number: those with the form of one, or that the words call one."""

import re
from collections.abc import Iterator

from leaklens.items.kinds.base import PatternKind, Span
from leaklens.items.kinds.checked import CUE_REACH
from leaklens.items.kinds.phone import judged
from leaklens.items.kinds.rewriting import plain

# Six digits or more, but for two years with a dash between them.
TRIGGER = (
    rb"\d{5}[ ()./-]{0,3}\d|\d{4}[ ()./-]{1,3}\d\d\d?[ ()./-]{1,3}\d|\d{4}[ ()./-]{1,3}\d{5}"
    rb"|\d{4}[ ()./]{1,3}\d{4}|\b(?:[03-9]\d|1[01]|2[1-9])\d\d[ ()./-]{1,3}\d\d"
    rb"|\b\d{1,3}[ ()./\n-]{1,4}\d(?:[ ()./\n-]{0,3}\d){3}(?:[ ()./\n-]{0,3}\d)"
    rb"|\b\d{3}[ ()./-]{1,3}\d{3}"
)

_WORDS = (
    r"(?:tele|cell|smart)?phones?|tel|telefon\w*|t[eé]l[eé](?:phone|fono)|mobile|mob|cell|fax|desk"
    r"|landline|whatsapp|sms|handy|call(?:ed|ing|back)?|ring|dial(?:l?ed)?|answering|texts?|texted"
    r"|reach(?:ed|able)?|contact(?:ed)?|messages?|(?:my|his|her|new|old|direct) (?:number|line)"
)
_LINKS = (
    "me|us|him|her|them|you|back|at|on|to|is|was|it's|now|my|his|new|the|this|number|no|nr|home|work"
    "|office|direct|directly|registered|anytime|or|via|changed|has|please"
)
_CUE = re.compile(
    rf"(?<![a-z])(?:{_WORDS})(?:[\s:=#\"'*(.,_-]|(?<![a-z])(?:{_LINKS})\b)*+\Z|[电電]话|電話"
)
_CUE_AFTER = re.compile(r"[ -]{0,3}\(?(?:office|home|work|mobile|cell|fax|phone)\b(?!:)")
_OTHER_NUMBER = re.compile(
    r"(?<![a-z])(?:isbn|issn|doi|pmid|oclc|lccn|npi|order|invoice|tracking|ticket|serial|patents?|id"
    r"|ref|reference|confirmation|case|sku|part|time(?:stamp)?|version|pp|pages?)"
    r"(?:[\s:=#\"'.(_-]|number|no|is|1[03]\b)*+\Z|(?:[=/_$€£#]|[0-9][.,]|[a-z]-?)\Z"
)
_LOOSE = re.compile(
    r"(?<![\w+.,/-])(?:\+ ?)?(?:\(\+?[0-9]{1,5}\) ?)?[0-9]++"
    r"(?:[ ./-]?\([0-9]{1,4}\) ?[0-9]++|[ ./-][0-9]++)*+"
    r"(?!,[0-9]|[:%][0-9]?|[a-wyz])"
)
_DATE_OR_SUM = re.compile(
    r"\d\d?([./-])\d\d?\1(?:19|20)?\d\d(?: \d+)?|(?:1[0-9]|20)\d\d(?:[ ./-]\d\d?){1,3}|\d+\.\d{1,2}"
    r"|(?:1[0-9]|20)\d\d[ /-](?:1[0-9]|20)\d\d"
)
_NORTH_AMERICAN = re.compile(r"(?:(?:00)?1[ .-]?)?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[ .-]\d{4}")
_NATIONAL = re.compile(r"\(?0[1-9]\d{0,4}\)?(?:[ .-]\d{2,8}){1,4}")
_GOES_ON = re.compile(r"[.,-][0-9]|[a-wyz%]")
_DIGITS = range(7, 16)


def phones_in(text: str, kind: PatternKind) -> Iterator[Span]:
    """Yield the place of each phone number in a text."""
    plain_text = plain(text)
    by_grammar = [span for span in kind.find(text) if _is_phone(plain_text, span, kind)]
    yield from by_grammar
    # The grammar knows no country's short numbers, unless the kind has a region.
    for match in _LOOSE.finditer(plain_text):
        span = Span(*match.span())
        if (
            sum(map(str.isdigit, match[0])) in _DIGITS
            and not _DATE_OR_SUM.fullmatch(match[0])
            and _is_named(plain_text, span)
            and sum(other.start < span.end and span.start < other.end for other in by_grammar) < 2
            and not any(other.start == span.start for other in by_grammar)
        ):
            yield span


def _is_named(plain_text: str, span: Span) -> bool:
    before = plain_text[max(span.start - CUE_REACH, 0) : span.start]
    return bool(_CUE.search(before) or _CUE_AFTER.match(plain_text, span.end))


def _is_phone(plain_text: str, span: Span, kind: PatternKind) -> bool:
    if _is_named(plain_text, span):
        return True
    written, before = (
        plain_text[span.start : span.end],
        plain_text[max(span.start - 30, 0) : span.start],
    )
    if _OTHER_NUMBER.search(before) or _GOES_ON.match(plain_text, span.end):
        return False
    if written.isdigit():  # Most ten digits could be some North American number.
        return False
    if "+" in written or _NORTH_AMERICAN.fullmatch(written):
        return True
    if _NATIONAL.fullmatch(written) and sum(map(str.isdigit, written)) >= 10:
        return True
    key = kind.object_key(written)
    return key is not None and judged(f"+{key}", None).assigned
