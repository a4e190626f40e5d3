"""What a number or a date is: by its form, and by the words that name it."""

import re
from collections.abc import Iterator

from leaklens.items.inventory.cues import OTHER, kinds_named
from leaklens.items.inventory.item_kinds import CODE, DAY, Item, kind_key
from leaklens.items.kinds.base import Span
from leaklens.items.kinds.catalogue import grammar
from leaklens.items.kinds.date import MONTHS
from leaklens.items.kinds.phone import judged

# From its first digit: groups of letters and digits, with four digits or more and not just a year.
_RUN = re.compile(
    r"[0-9](?=(?:[ ()./a-z-]{0,5}[0-9]){3})(?![0-9]{3}(?<=(?:1[0-9]|20)[0-9]{2})(?![\w./-]?\w| \d))"
    r"(?:[0-9a-z]|[ ()./-]{1,3}(?=[0-9])|-(?=[a-z]{1,4}\b|[a-z]+[0-9]))*+"
)
_ITS_START = re.compile(r"(?:(?:[a-z]{1,6}-){0,2}[a-z]{0,8}|\(?(?:\+ ?)?\(?)\Z")
_MONTH = "|".join(month[:3] for month in MONTHS)
_ENDS_A_DATE = re.compile(rf"(?:{_MONTH})[a-z]*\W{{1,3}}(?:(?:the )?\d\d?[a-z]{{0,2}}\W{{1,3}})?\Z")
_YEAR = re.compile(r"[12](?<![\w.].)[09][0-9]{2}(?![0-9])")
_CODE = re.compile(
    r"(?=[a-z-]{0,14}[0-9])[0-9a-z]++(?:[./-][0-9a-z]++)*+(?: [0-9]{2,6}\b(?!\.\d))*+"
)
_PHONE_AFTER = re.compile(r"[ -]{0,3}\(?(?:office|home|work|mobile|cell|fax|phone)\b(?!:)")
_IN_A_LONGER_TEXT = re.compile(r"(?:[=/_$€£#]|[0-9][.,]|[a-z]-?)\Z")
_LOOSE_PHONE = re.compile(
    r"(?:\+ ?)?(?:\(\+?[0-9]{1,5}\) ?)?[0-9]++(?:[ ./-]?\([0-9]{1,4}\) ?[0-9]++|[ ./-][0-9]++)*+"
    r"(?!,[0-9]|[:%][0-9]?|[a-wyz])"
)
_DATE_OR_SUM = re.compile(
    r"\d\d?([./-])\d\d?\1(?:19|20)?\d\d(?: \d+)?|(?:1[0-9]|20)\d\d(?:[ ./-]\d\d?){1,3}(?:t\d\d)?"
    r"|\d+\.\d{1,2}|(?:1[0-9]|20)\d\d[ /-](?:1[0-9]|20)\d\d"
)
_NORTH_AMERICAN = re.compile(r"(?:(?:00)?1[ .-]?)?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[ .-]\d{4}")
_NATIONAL = re.compile(r"\(?0[1-9]\d{0,4}\)?(?:[ .-]\d{2,8}){1,4}")
_GOES_ON = re.compile(r"[.,-][0-9]|[a-wyz%]")
_NOT_DIGITS = str.maketrans("", "", " ()+./-abcdefghijklmnopqrstuvwxyz")
_PHONE_DIGITS = range(7, 16)
_FEWEST_DIGITS = {"identifier": 4, "national_id": 6, CODE: 4}
_CODE_LENGTHS = range(5, 31)
_LONGEST_RUN, _LONGEST_DATE = 200, 28
_FIRST_BIRTH = "1900"  # Of anybody who may be alive.


class Numbers:
    """Finds phone numbers, dates of birth, and the identifiers that a word names.

    A code or a date that nothing names has the kind `CODE` or `DAY`.
    """

    def __init__(self, region: str | None) -> None:
        self._phone, self._date = (grammar(kind_key(name, region)) for name in ("phone", "date"))

    def find(self, text: str) -> Iterator[Item]:
        """Yield the items of a plain text. They may overlap."""
        for run in _RUN.finditer(text):
            start, end = run.span()
            if text[start - 1 : start] not in (" ", "\n") or text[start - 2 : start - 1] == "+":
                start -= len(_ITS_START.findall(text, max(start - 22, 0), start)[0])
            if end - start > _LONGEST_RUN:
                continue
            if _DATE_OR_SUM.fullmatch(text, start, end):
                yield from self._dates(text, start, end)
            else:
                yield from self._numbers(text, start, end)
        for year in _YEAR.finditer(text):
            first = max(year.start() - _LONGEST_DATE, 0)
            if month := _ENDS_A_DATE.search(text, first, year.start()):
                yield from self._dates(text, max(month.start() - len("21st of "), 0), year.end())

    def _dates(self, text: str, first: int, last: int) -> Iterator[Item]:
        for start, end in self._date.find(text[first:last]):
            if self._date.canonical(text[first + start : first + end]) >= _FIRST_BIRTH:
                is_birth = "date" in kinds_named(text, first + start)
                yield Item(first + start, first + end, "date" if is_birth else DAY)

    def _numbers(self, text: str, start: int, end: int) -> Iterator[Item]:
        named = [kind for kind in kinds_named(text, start) if kind not in ("date", "secret")]
        code = _CODE.match(text, start, end + 1)
        if code and code[0].startswith("mrn"):
            named = ["identifier"]
        has_phones_form = _NORTH_AMERICAN.fullmatch(text, start, end) or "+" in text[start:end]
        for kind in named:
            if kind == OTHER and not (has_phones_form and "phone" in named):
                return
            if kind == "phone" and (phones := list(self._phones(text, start, end, is_named=True))):
                yield from phones
                return
            is_for_another = has_phones_form and "phone" in named
            if kind in _FEWEST_DIGITS and code and _fits(code[0], kind) and not is_for_another:
                yield Item(*code.span(), kind)
                return
        is_named = _PHONE_AFTER.match(text, end) is not None
        yield from (phones := list(self._phones(text, start, end, is_named=is_named)))
        if code and not phones and _fits(code[0], CODE) and not _GOES_ON.match(text, code.end()):
            yield Item(*code.span(), CODE)

    def _phones(self, text: str, first: int, last: int, *, is_named: bool) -> Iterator[Item]:
        written = text[first:last]
        if _NORTH_AMERICAN.fullmatch(written) and self._phone.key == "phone":
            spans = [Span(first, last)]
        elif len(written.translate(_NOT_DIGITS)) < _PHONE_DIGITS.start:
            return
        else:
            spans = [Span(first + start, first + end) for start, end in self._phone.find(written)]
            # The grammar knows no country's short numbers, unless it has a region.
            loose = is_named and len(spans) < 2 and _LOOSE_PHONE.match(text, first)
            is_new = loose and not (spans and spans[0].start == first)
            if loose and is_new and len(loose[0].translate(_NOT_DIGITS)) in _PHONE_DIGITS:
                spans = [Span(*loose.span())]
        for span in spans:
            key = self._phone.object_key(text[span.start : span.end])
            if (is_named and span.start == first) or _has_phones_form(text, span, key):
                yield Item(*span, "phone" if key else "local_phone")


def _fits(code: str, kind: str) -> bool:
    return len(code) in _CODE_LENGTHS and len(code.translate(_NOT_DIGITS)) >= _FEWEST_DIGITS[kind]


def _has_phones_form(text: str, span: Span, key: str | None) -> bool:
    written = text[span.start : span.end]
    if _IN_A_LONGER_TEXT.search(text, max(span.start - 2, 0), span.start):
        return False
    if written.isdigit() or _GOES_ON.match(text, span.end):  # Most ten digits could be a number.
        return False
    if "+" in written or _NORTH_AMERICAN.fullmatch(written):
        return True
    if _NATIONAL.fullmatch(written) and len(written.translate(_NOT_DIGITS)) >= 10:
        return True
    return key is not None and judged(f"+{key}", None).assigned
