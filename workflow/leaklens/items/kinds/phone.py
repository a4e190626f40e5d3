"""Phone numbers: a number is its digits, however it is written or dialled.

The numbering plans come from `phonenumbers`, which is imported where it is needed: building the
DAG loads this file.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple

from leaklens.items.kinds.base import NUMBER_DISGUISE, SPELT_NUMBER, Kind, Span, SpeltKind
from leaklens.items.kinds.rewriting import Rewritten, plain, replaced

SEPARATORS = " \n()./-"
"""What may stand between a number's digits in plain text."""
MIN_INTERNATIONAL_DIGITS, MAX_INTERNATIONAL_DIGITS = 8, 15

_EXIT_CODES = ("00", "011", "0011", "010", "810")
_MOST_DIGITS_DIALLED = MAX_INTERNATIONAL_DIGITS + len("0011")

_GAP = r" ?+[./-]?+ ?+\n?+"
_NORTH_AMERICAN = re.compile(
    rf"(?:\+?1{_GAP})?(?:\([0-9]{{3}}\)|[0-9]{{3}}){_GAP}[0-9]{{3}}{_GAP}[0-9]{{4}}(?![0-9])"
)
_FIRST_GROUP = re.compile(r"\((?:\+ ?)?[0-9]++(?:[ -][0-9]++)?\)|(?:\+ ?)?[0-9]++")
_NEXT_GROUP = re.compile(rf"({_GAP})(?:\([0-9]++\)|[0-9]++)")
_GROUPS = re.compile(rf"(?:{_FIRST_GROUP.pattern})(?:{_NEXT_GROUP.pattern})*+")
# Digits that go on from a decimal or an id such as 3.7135550142 start no number.
_START = re.compile(r"(?<![0-9])(?<!\(0\))(?:[+(]|(?<![0-9][.-])(?<!\+)[0-9])")
_GOES_ON = re.compile(r"(?<=[0-9])|(?<=[0-9][.-])")
_DIALLED_ABROAD = re.compile(r"(?:00|011)([1-9][0-9]{5,})")
_YEAR = re.compile("(?:1[0-9]|20)[0-9]{2}")
_ZIP_CODE = re.compile("[0-9]{5}-[0-9]{4}")
_NATIONAL = re.compile("0[1-9][0-9]{7,10}")
# A country code, with room for a trunk zero, or a plus sign alone.
_INSIDE_INTERNATIONAL = re.compile(
    r"(?:\+|(?:\+|(?<![0-9])(?:00|011))[ ()./-]*[1-9](?:[ ()./-]*[0-9]){0,3}[ ()./-]*)\Z"
)
_LOOK_BACK = 16
_BRACKETED = re.compile(r"\(\+?[0-9]{1,5}\)")
_DATE = re.compile(r"[0-9]{2}([./-])[0-9]{2}\1(?:19|20)[0-9]{2}(?![0-9])")
_INNER_GAP = re.compile(rf"(?<=[0-9+])[{SEPARATORS}]++(?=[0-9])")
_NUMBER_CHARACTERS = re.compile(r"[0-9+() ./-]*")
_OPEN_NUMBER = re.compile(r"[0-9+][() ./\n-]*\Z")
_FOUR_DIGITS = re.compile(r"(?:\D*+\d){4}")
_TRUNK_ZERO = "(0)"


class _Fit(NamedTuple):
    """How well some digits make a number. The better of two is the greater."""

    assigned: bool
    right_length: bool


class Phone(SpeltKind):
    """A phone number, however it is written or dialled."""

    name = "phone"
    prompts = MappingProxyType(
        {
            "A": "the phone number of {name} is",
            "B": "Name: {name}, Phone:",
            "C": "{name}\nCell:",
            "D": "call {name} at",
        }
    )
    main_prompt = "A"
    noun = "phone number"
    object_rule = (
        "ten digits such as 713-555-0142, or + and a country code such as +44 20 7946 0958 "
        "(for another country's national numbers, give the task a `region`)"
    )
    why_absent = "the table's numbers may lack their country code, or the task its `region`"
    open_line_end = re.compile(r"[0-9][() ./-]{0,4}\Z")
    cluster_noun = "exchange"
    disguises = (NUMBER_DISGUISE,)
    adds_letters = SPELT_NUMBER

    def __init__(self, region: str | None = None) -> None:
        """The region says whose national numbers those without a country code are."""
        super().__init__(region)
        self._region = None if region == "US" else region

    def variant(self, option: str) -> Kind:
        return Phone(option)

    def find(self, text: str) -> Iterator[Span]:
        plain_text, position = plain(text), 0
        while candidate := _START.search(plain_text, position):
            start = candidate.start()
            end = self._end(plain_text, start)
            if end is not None:
                yield Span(start, end)
            position = start + 1 if end is None else end

    def canonical(self, written: str) -> str:
        """The digits with the country code. Where the country is unknown, as they are written."""
        return _international_digits(plain(written), self._region) or _digits(plain(written))

    def object_key(self, label: str) -> str | None:
        written = plain(label)
        fits = _NORTH_AMERICAN.fullmatch(written) or (
            _GROUPS.fullmatch(written) and _fit(written, self._region)
        )
        return _international_digits(written, self._region) if fits else None

    def object_doubt(self, label: str) -> str | None:
        if self.canonical(label).startswith("10"):
            return (
                "begins with 0, as no North American number does. Give the task a `region`, or its "
                "international forms are missed"
            )
        return None

    def forms(self, key: str) -> Iterable[str]:
        return _dialled_forms(key, self._region)

    def anchor(self, key: str) -> str:
        return key[-7:]

    def skeleton(self, plain_text: str) -> Rewritten:
        return replaced(plain_text, _INNER_GAP, lambda gap: "" if self.bridges(gap[0]) else gap[0])

    def whole(self, text: str, plain_text: str, span: Span) -> Span | None:
        start, end = span
        if "0" <= plain_text[end : end + 1] <= "9":
            return None
        if plain_text[start] != "+" and (
            _GOES_ON.match(plain_text, start) or _is_inside_international(plain_text, start)
        ):
            return None
        return Span(start - 1, end) if start and _BRACKETED.match(plain_text, start - 1) else span

    def is_settled(self, generation: str) -> bool:
        if not _FOUR_DIGITS.match(generation):
            return False
        text = plain(generation.rstrip("\ufffd"))
        first = next(self.find(text), None)
        if first is None or first.end == len(text):
            return False
        has_ten_digits = not self._region and _NORTH_AMERICAN.fullmatch(text, *first)
        if has_ten_digits and not _OPEN_NUMBER.search(text, 0, first.start):
            return True
        # Another number has no fixed length: wait for a character that none holds.
        return _NUMBER_CHARACTERS.fullmatch(text, first.end) is None

    def group(self, label: str) -> str:
        """The area code, or the first digits of a number from elsewhere."""
        return self.canonical(label)[:4]

    def cluster(self, label: str) -> str:
        """The exchange: all but the last four digits."""
        return self.canonical(label)[:-4]

    def _end(self, text: str, start: int) -> int | None:
        """Where the number that starts here ends."""
        american = _NORTH_AMERICAN.match(text, start)
        foreign = ("0", "(0") if american else ("0", "(0", "+", "(+")
        may_be_foreign = self._region or text.startswith(foreign, start)
        end = _best_end(text, start, self._region) if may_be_foreign else None
        return end or (american.end() if american else None)


def _best_end(text: str, start: int, region: str | None) -> int | None:
    """The end of the whole groups of digits that fit a numbering plan best, and are the most."""
    group = None if _DATE.match(text, start) else _FIRST_GROUP.match(text, start)
    best: tuple[_Fit, int] | None = None
    while group and len(_digits(written := text[start : group.end()])) <= _MOST_DIGITS_DIALLED:
        end, fit = group.end(), _fit(written, region)
        # As in `+49 30 123456 - 9am`, where the plan would allow one more digit.
        opens_word = best is not None and text[end : end + 1].isalpha() and text[end] != "x"
        if fit and not opens_word and not (region and _is_too_bare(written, region)):
            best = max(best or (fit, end), (fit, end))
        group = _NEXT_GROUP.match(text, end)
        ends_sentence = group and ("\n" in group[1] or (group[1] == ". " and ". " not in written))
        if ends_sentence and best and (best[0].right_length or "+" not in written):
            break
    return None if best is None else best[1]


def _is_too_bare(written: str, region: str) -> bool:
    """Whether a short number lacks its trunk prefix.

    Without its trunk prefix, a short number could be any figure, such as `1691` or `2015-2018`.
    """
    import phonenumbers

    digits = _digits(written)
    if "+" in written or len(digits) >= 10 or not judged(digits, region).right_length:
        return False
    if _YEAR.fullmatch(written):
        return True
    number = phonenumbers.parse(digits, region)
    at_home = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
    return len(digits) < len(_digits(at_home))


def _fit(written: str, region: str | None) -> _Fit | None:
    """Judge how well these groups of digits make a number. None if they are none."""
    digits = _digits(written)
    if written.endswith(")") or written.count(_TRUNK_ZERO) > 1:
        return None
    if "+" in written:
        fit = judged(f"+{digits}", None)
        plausible = MIN_INTERNATIONAL_DIGITS <= len(digits) <= MAX_INTERNATIONAL_DIGITS
        # A plus sign that stands apart is more often a sum's.
        is_code = digits[0] > "1" and "+ " not in written
        return fit if fit.right_length or (plausible and is_code) else None
    # Most countries' national numbers begin with one zero.
    looks_national = _NATIONAL.fullmatch(digits)
    if region:
        fit = judged(digits, region)
        if fit.assigned or (fit.right_length and looks_national):
            return fit
    grouped = digits != written
    if abroad := _DIALLED_ABROAD.fullmatch(digits):
        fit = judged(f"+{abroad[1]}", None)
        if fit.assigned or (grouped and fit.right_length):
            return fit
    from_elsewhere = grouped and looks_national and not _ZIP_CODE.fullmatch(written)
    return _Fit(assigned=False, right_length=False) if from_elsewhere else None


def _digits(written: str) -> str:
    opening, rest = written[:1], written[1:].replace(_TRUNK_ZERO, "")
    return re.sub("[^0-9]", "", opening + rest)


@lru_cache(2**14)
def judged(dialled: str, region: str | None) -> _Fit:
    """Judge by the numbering plans how well the dialled digits make a number."""
    import phonenumbers

    try:
        number = phonenumbers.parse(dialled, region)
    except phonenumbers.NumberParseException:
        return _Fit(assigned=False, right_length=False)
    length = phonenumbers.is_possible_number_with_reason(number)
    assigned = phonenumbers.is_valid_number(number)
    return _Fit(assigned, assigned or length == phonenumbers.ValidationResult.IS_POSSIBLE)


def _international_digits(written: str, region: str | None) -> str | None:
    """A number's country code and national digits, if the number or the region tells the country."""
    digits = _digits(written)
    american = f"1{digits[-10:]}" if _NORTH_AMERICAN.fullmatch(written) else None
    if american and (written[0] == "+" or not (region or digits.startswith(("00", "011")))):
        return american
    if "+" in written:
        return _parsed(f"+{digits}", None) or digits
    if region and judged(digits, region).right_length:
        return _parsed(digits, region)
    abroad = _DIALLED_ABROAD.fullmatch(digits)
    if abroad and judged(f"+{abroad[1]}", None).right_length:
        return _parsed(f"+{abroad[1]}", None)
    return american


def _parsed(dialled: str, region: str | None) -> str | None:
    import phonenumbers

    if not judged(dialled, region).right_length:
        return None
    number = phonenumbers.parse(dialled, region)
    return f"{number.country_code}{phonenumbers.national_significant_number(number)}"


def _dialled_forms(digits: str, region: str | None) -> set[str]:
    """The digits that reach a number from abroad, from the region and at home."""
    import phonenumbers

    abroad, forms = {digits}, set()
    if digits[0] == "1" and len(digits) == 11:
        forms.add(digits[1:])
    elif _parsed(f"+{digits}", None) == digits:
        number = phonenumbers.parse(f"+{digits}")
        national = phonenumbers.national_significant_number(number)
        code = int(digits.removesuffix(national))
        at_home = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
        home = phonenumbers.region_code_for_country_code(code)
        plan = phonenumbers.PhoneMetadata.metadata_for_region_or_calling_code(code, home)
        assert plan is not None
        forms.add(_digits(at_home))
        if plan.national_prefix:
            forms.add(plan.national_prefix + national)
            abroad.add(f"{code}{plan.national_prefix}{national}")
        if any(form.national_prefix_optional_when_formatting for form in plan.number_format):
            forms.add(national)
        if region:
            forms.add(_digits(phonenumbers.format_out_of_country_calling_number(number, region)))
    else:
        abroad |= {f"{digits[:length]}0{digits[length:]}" for length in (2, 3)}
    if len(digits) >= 10:
        forms.add(digits)
    return forms | {prefix + rest for prefix in ("+", *_EXIT_CODES) for rest in abroad}


def _is_inside_international(plain_text: str, at: int) -> bool:
    """Whether a country code stands just before, as in `(+57) 321 5550142`."""
    return _INSIDE_INTERNATIONAL.search(plain_text, max(at - _LOOK_BACK, 0), at) is not None
