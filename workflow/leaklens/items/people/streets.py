"""Street addresses in running text. Nearly each has a house's number, before its street or after it."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial

from leaklens.base.text import CAPITAL, follows
from leaklens.items.kinds.rewriting import Span
from leaklens.items.people.lexicon import is_place, is_word
from leaklens.items.people.vocabulary import CALENDAR

_WAYS = (
    "street|str|st|road|rd|lane|ln|avenue|ave|av|way|drive|dr|court|ct|close|place|pl|boulevard|blvd"
    "|marg|chowk|ganj|terrace|ter|crescent|cres|row|square|sq|circle|cir|trail|trl|parkway|pkwy|highway|hwy|alley"
)
# The rest of the postal service's street types. They also end the names of places and events.
_RARER_WAYS = """
    arcade bend branch bridge brook burg bypass camp canyon cape causeway center chase cliff club
    common corner course cove creek crest crossing crossroad curve dale dam divide end esplanade
    estate expressway extension fall ferry field flat ford forest forge fork fort freeway garden gate
    gateway glen green grove harbor haven height hill hollow inlet island isle junction key knoll lake
    land landing light loaf lock lodge loop mall manor meadow mew mill mission motorway mount mountain
    neck orchard oval overpass parade park pass passage path pike pine plain plaza point port prairie
    quay radial ramp ranch rapid rest ridge rise river route run shoal shore skyway spring spur station
    stravenue stream summit throughway trace track trafficway tunnel turnpike underpass union vale
    valley via viaduct view village ville vista walk wall well wharf yard
"""
_ENDINGS = (
    "stra(?:ss|ß)e|str|weg|gasse|platz|allee|damm|ring|ufer|straat|laan|plein|gracht|kade|singel|dijk"
    "|gatan|gata|vägen|väg|gränd|torget|veien|vegen|vei|vej|gade|stræde|katu|tie|kuja|polku|stræti"
    "|braut|vegur|utca|útja|út|u|tér|körút|rakpart|cesta|ulica|ulice|náměstí|sokak|sokağı|caddesi"
    "|terrasse"
)
_OPENINGS = (
    "rue|avenue|av|boulevard|bd|chemin|allée|impasse|quai|route|cours|place|via|viale|piazza|corso"
    "|vicolo|strada|largo|calle|avenida|avda|paseo|plaza|camino|carrer|carretera|rua|rúa|praça"
    "|c/|travessa|estrada|alameda|ul|ulica|aleja|al|trg|jalan|jl|ул|улица|οδός|λεωφόρος"
)
_NAME = rf"(?:{CAPITAL}[\w'’-]*+(?:(?<!\w{{4}})\.)?|\d{{1,3}}(?:st|nd|rd|th))"
_SMALL = (
    r"(?:(?:d[aeiou]|d[aeo]s|del+[aeo]?|de[ginr]i?|l[ae]s?|los|van|von|am|an|of|the) |[dl]['’])"
)
_NAMES = rf"{_SMALL}{{0,2}}{_NAME}(?: {_SMALL}{{0,2}}{_NAME}){{0,3}}"
_NUMBER = r"\d{1,6}+(?:[a-zA-Z]|[/-]\d{1,4}[a-zA-Z]?| 1/2)?\b"
_QUARTER = r"(?: (?:[NS][EW]?|[EW]|(?:North|South)(?:east|west)?|East|West)\b)?"
_UNIT = (
    r"\.?,?(?:\s{0,3}|\n\W{1,5})(?:(?i:apt|apartment|suite|ste|unit|flat)\b\.? ?#?|#)"
    r"(?:[A-Za-z]?\d[\w-]{0,5}|[A-Z])\b"
)
_POSTCODE = r"(?:\d{5}(?:-\d{4}|\d)?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)\b"
_BREAK = r"(?:\.?,\s{0,3}|\s{1,3})"

STREET = re.compile(rf"\b{_NUMBER},? (?:{_NAME} ){{1,4}}(?=[A-Z])(?i:{_WAYS})\b{_QUARTER}")
"""A house's number and its street, as English writes them."""
_TOWN = re.compile(
    rf"{_BREAK}(?:(?:(?>{_NAMES}){_BREAK}){{1,3}}{_POSTCODE}"
    rf"|\d{{4,5}}(?: [A-Z]{{2}})? {_NAMES}(?<!\.))"
)
_TOWN_ALONE = re.compile(rf"(?:, {_NAMES}(?<!\.)(?=[,.\n]|\Z)){{1,2}}")
_HOUSE = re.compile(r"[0-9](?<![\w.,:/$€£%+(-].)\d{0,5}+(?![.,:]\d|%|[a-zA-Z]{2}|[/-]\d+[/-])")
_YEAR = re.compile(r"(?:1[0-9]|20)\d\d\b(?![^\n]{4,70}\b[A-Z]{2},? \d{5}\b)")
_BY_ITS_TYPE = re.compile(
    rf"{STREET.pattern}|{_NUMBER},? (?i:{_OPENINGS})\.? {_NAMES}(?<!\.)|{_NUMBER},? rue [\w'’ -]+\w"
)
_BY_A_RARER_TYPE = re.compile(
    rf"{_NUMBER} (?:{_NAME} ){{1,3}}(?=[A-Z])(?i:(?:{'|'.join(_RARER_WAYS.split())})s?)\b(?! [A-Z])"
)
_IN_SMALL_LETTERS = re.compile(
    rf"{_NUMBER} (?:(?!(?:the|a|in|on|of|to|and|min\w*|hours?|miles?|km)\b)\w+ ){{1,3}}(?:{_WAYS})\b"
)
_ANY_AFTER_NUMBER = re.compile(
    rf"{_NUMBER},? {_NAMES}(?<!\.)(?<! Apt)(?<! Suite)(?<! Unit)(?: \d{{1,4}}\b(?![.,:/-]\d))?"
)
_ANY_IN_SMALL_LETTERS = re.compile(rf"{_NUMBER}(?: [^\W\d_]+\.?){{1,3}} \d{{1,4}}\b")
_BEFORE_NUMBER = re.compile(
    rf"(?:(?<![\w.])(?:(?!via|place|route|al )(?i:{_OPENINGS})\.? {_NAMES}"
    rf"|(?:{_NAME} ){{1,2}}(?i:{_ENDINGS})\.?"
    rf"|(?!Hat|Kat|Chris|Mat|Scot)(?=[^\W\d])[\w-]{{3,}}(?i:{_ENDINGS})(?<![^\W\d]u)(?<!ring)\.?),?"
    r"|(?i:\bp\.? ?o\.? box|\bpost office box|\bpostfach|\b(?:psc|unit) \d+,? box)) \Z"
)
_ENDS_A_STREET = re.compile(rf"(?i)(?:{_ENDINGS}|box)[.,]?\Z")
_ANY_BEFORE_NUMBER = re.compile(rf"(?<![\w.])(?![a-z]){_NAMES},? \Z")
_WHOLE_NUMBER, _ITS_UNIT = re.compile(_NUMBER), re.compile(_UNIT)
_ITS_TYPE = re.compile(r"(?<=\d)\.? (?i:street\b|st\.)")
_CALLED_AN_ADDRESS = re.compile(
    r"(?i)(?:(?<!mail )(?<!ip )(?<!web )address(?:[ _]?(?:line)?[ _]?1)?|street|anschrift|adresse"
    r"|\b(?:live[sd]?|living|resid\w+|stay(?:s|ing)?|meet me) (?:at|on)|\bmov(?:ed?|ing) to"
    r"|\b(?:ship|deliver|sen[dt]|mail|post|return)\w* (?:\w+ ){0,2}to|\bcorner of)"
    r"(?:[^\w.]|</?\w+>|\b(?:is|was|now|it|s|on file|to|as|at|with)\b)*+(?:\d{1,5} )?\Z"
)
_AFTER_A_PREPOSITION = re.compile(r"(?i)\b(?:at|to|on|is|of|from) \Z")
_AT_A_PLACE = re.compile(
    r"(?i)\b(?:at|(?:is|it['’]s|are) (?:on|in)|(?:come|go|going|ride|taxi) to) \Z"
)
_LINE_START = re.compile(r"(?m)^[^\w\n]{0,5}(?:\d{1,5} )?\Z")
_LINES_TO_A_POSTCODE = re.compile(
    rf",?(?:\n[^\n\d.?!]{{0,40}}){{1,4}}?(?<![^\s,])(?:{_POSTCODE}|\d{{4}}\b(?<!19..)(?<!20..))"
)
_SHIP = re.compile(r"US(?:NS|S|NV|CGC) \w+(?=,?\sFPO A[AEP] \d)")
_OF_A_FIRM = re.compile(
    r"(?i)(?:\b(?:our|the) (?:[\w-]+ ){0,3}(?:offices?|stores?|shop|headquarters|branch|clinic"
    r"|pharmacy|showroom|warehouse)|\bour (?:\w+ )?address|\bus|\bwe(?: are|['’]re)|headquartered)"
    r"(?:[ :,]|\b(?:is|are|located|based|at|address)\b)++\Z"
)
_ALSO_NO_WAYS = ("Court", "Place", "Square", "Circle", "Trail")  # As in a 1938 Supreme Court case.
_LOOKED_BACK = 60
_is_before = partial(follows, reach=_LOOKED_BACK)


def streets_in(text: str) -> Iterator[Span]:
    """Yield each street with its house and any flat, but not one that the text calls a firm's."""
    yield from (Span(*ship.span()) for ship in _SHIP.finditer(text))
    position = 0
    for house in _HOUSE.finditer(text):
        if house.start() >= position and (found := _street_at(text, house.start(), position)):
            unit = _ITS_UNIT.match(text, found.end)
            position = unit.end() if unit else found.end
            if not _is_before(_OF_A_FIRM, text, found.start):
                yield Span(found.start, position)


def end_of_town(text: str, end_of_street: int) -> int:
    """Return where any town and postcode after a street end."""
    town = _TOWN.match(text, end_of_street) or _TOWN_ALONE.match(text, end_of_street)
    return town.end() if town else end_of_street


def _street_at(text: str, house: int, earliest: int) -> Span | None:
    is_year = _YEAR.match(text, house)
    if named := _ANY_AFTER_NUMBER.match(text, house):
        if typed := _BY_ITS_TYPE.match(text, house):
            is_of_a_year = is_year and not _is_before(_AFTER_A_PREPOSITION, text, house)
            return (
                None if is_of_a_year and typed[0].endswith(_ALSO_NO_WAYS) else Span(*typed.span())
            )
        rarer = _BY_A_RARER_TYPE.match(text, house)
        if rarer and not is_year and _is_before(_AFTER_A_PREPOSITION, text, house):
            return Span(*rarer.span())
    elif typed := _BY_ITS_TYPE.match(text, house):
        return Span(*typed.span())
    elif small := _IN_SMALL_LETTERS.match(text, house):
        leads = (_AFTER_A_PREPOSITION, _CALLED_AN_ADDRESS)
        if _ITS_UNIT.match(text, small.end()) or any(_is_before(it, text, house) for it in leads):
            return Span(*small.span())
    named = named or (None if is_year else _ANY_IN_SMALL_LETTERS.match(text, house))
    number, others = _WHOLE_NUMBER.match(text, house), [named.span()] if named else []
    words = text[max(house - 16, 0) : house].split(" ")
    if number and words[1:] and not words[-1] and _may_end_a_street(words[-2]):
        first = max(house - _LOOKED_BACK, earliest)
        if typed := _BEFORE_NUMBER.search(text, first, house):
            return Span(typed.start(), number.end())
        if not is_year and (named := _ANY_BEFORE_NUMBER.search(text, first, house)):
            others.append((named.start(), number.end()))
    for start, end in others:
        has_more = any(more.match(text, end) for more in (_ITS_UNIT, _ITS_TYPE, _TOWN))
        if (has_more and not is_year) or _is_before(_CALLED_AN_ADDRESS, text, start):
            return Span(start, end)
        if not is_year and _stands_as_one(text, start, end):
            return Span(start, end)
    return None


def _stands_as_one(text: str, start: int, end: int) -> bool:
    """Whether it fills a line above a postcode, or is a place whose name no dictionary has."""
    if _is_before(_LINE_START, text, start) and _LINES_TO_A_POSTCODE.match(text, end):
        return True
    words = [word for word in text[start:end].split() if not word.isdigit()]
    is_foreign = all(
        word.isalpha() and word.istitle() and not (is_word(word) or is_place(word))
        for word in words
    )
    is_foreign &= words[-1].lower() not in CALENDAR and len(words[-1]) > 3
    return is_foreign and _is_before(_AT_A_PLACE, text, start)


@lru_cache(maxsize=2**14)
def _may_end_a_street(word: str) -> bool:
    """Most numbers follow a word such as `in` or `May`, and this spares the search behind them."""
    is_name = word[:1].isalpha() and not word.islower() and word.lower() not in CALENDAR
    return is_name or _ENDS_A_STREET.search(word) is not None
