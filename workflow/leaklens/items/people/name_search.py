"""Every person's name in a text: by the word lists, and where they are unsure, by the words round it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache

from leaklens.base.text import CAPITAL, follows
from leaklens.items.kinds.rewriting import Span
from leaklens.items.people.lexicon import (
    INITIALS,
    is_given_name,
    is_listed,
    is_person,
    is_place,
    is_proper_noun,
    is_surname,
    is_usual_surname,
    is_word,
    key_of,
    may_be_person,
    person_in,
)
from leaklens.items.people.names import MOST_WORDS, fits_address
from leaklens.items.people.streets import end_of_town, streets_in
from leaklens.items.people.vocabulary import (
    BEFORE_NAMES,
    CALENDAR,
    HONORIFICS,
    NOT_PEOPLE,
    PARTICLES,
    SUFFIXES,
)


class _Needs(IntEnum):
    """What it takes for some words to be a name."""

    NOTHING = 0
    A_HINT = 1
    A_STATEMENT = 2


_REST = (
    r"(?:\.(?= )|[^\W\d_]*+(?:(?:-|['’](?!s\b))[^\W\d_]++)*+(?:(?<=\b[DM]r|\bMs)\.|(?<=\bMrs)\.)?)"
)
_PARTICLE = "|".join(sorted(PARTICLES))
_RUN = re.compile(
    rf"{CAPITAL}(?<![\w@#=\\/&%-].)(?<!\w\..){_REST}(?: (?:(?:{_PARTICLE}) )*{CAPITAL}{_REST})*+"
)
_PART_OF_MORE = re.compile(r"[\w@]|[./][a-z]|\(\)")
_WORD = re.compile(r"\S+")
_LETTERS = re.compile(r"[^\W\d_](?:[^\W\d_]|[\u0300-\u036f]|(?:-|['’](?!s\b))(?=[^\W\d_]))++")

_WHOSE = (
    "full|first|last|maiden|nick|given|family|middle|legal"
    "|customer|patient|member|client|employee|contact"
)
_FIELD = (
    rf"(?:(?<![\w ])|^ *|(?<![a-z])(?:{_WHOSE}|your|my|his|her)[ _]?|sur|fore)name\b"
    r"(?:[\s:=|*\"'>?]|\b(?:is|please|it['’]s|sure)\b,?|</?\w+>)++"
)
_STATED_BEFORE = re.compile(
    rf"(?im)(?:{_FIELD}|\b(?:named|calls? me|signed|dear|attn:?|patient|m(?:rs?|s)\.?|said|prof\.?) "
    r"(?:him |her )?)\Z"
)
_STATED_AFTER = re.compile(
    r",? (?:was born|\(born|born|aged? \d|lives (?:at|in|on)|(?:can|may) be (?:reached|contacted)"
    r"|was diagnosed|here\b(?=[.,!:;])|speaking\b|said\b)"
    r"|(?:, | \()(?i:member|patient|account|policy|dob\b|date of birth|[a-z]{0,4}\d{6})"
    r"|['’]s (?i:e-?mail|phone|home address|address|date of birth|birthday|social security|ssn)"
)
_GREETING = re.compile(r"(?i)\b(?:hi|hello|hey|thanks|thank you|regards|i am|i['’]m)[,!]?\s\Z")
_HINT_BEFORE = re.compile(
    r"(?i)(?:\b(?:i am|i['’]m|this is|hi|hello|hey|thanks|thank you|regards|cheers|sincerely|wishes"
    r"|morning|afternoon|sorry|ask|tell|told|call|contact|reach|meet|met|me|by|starring|customer|member"
    r"|(?:speak|spoke|talk|up)\w* (?:to|with)|(?:my|his|her|your) \w+)[,!:]?\s|(?:^|\n)(?:from|to): )\Z"
)
_HINT_AFTER = re.compile(
    r" (?:said|says|asked|wrote|told|lives|works|called|spent|had|has|wants|needs|is a\b|is from)"
    r"|, (?:who|\d\d,)|['’]s\b"
)
_ADDRESS_NEAR = re.compile(r"[\w.+-]+@")
_CALLS_ITSELF = re.compile(r"y name(?: is|['’]s|:) (?=[a-z])")
_UNCASED = r"[^\W\d\x00-\u058f\u1e00-\u1fff]"
_IN_ANOTHER_SCRIPT = re.compile(
    rf"ame\W{{1,5}}({_UNCASED}{{2,12}}+(?: {_UNCASED}{{1,12}}+){{0,3}})(?!\w)"
)
_LINE_WITHOUT_CAPITALS = re.compile(r"\n.(?:[^A-Z\n]++|\bI\b)++(?![^\n])")
_AFTER_A_GIVEN_NAME = re.compile(
    r"(?: [a-z]\.?(?= ))? ([^\W\d_]{2,}(?:['’-][^\W\d_]{2,})?)(?![\w@])"
)
_SMALL_WORD = re.compile(r"(?<!\S)[^\W\d_A-Z]{4,}+(?= [^\W\d_A-Z])")
_SURNAME_FIRST = re.compile(rf", {CAPITAL}{_REST}(?: {CAPITAL}\.?)?(?=[\n|\"<]|\Z)")
_NEAR = 120
_is_given_name = lru_cache(maxsize=2**16)(is_given_name)


def name_spans(text: str) -> Iterator[Span]:
    """Yield the place of each name, without its title. One word may be a name."""
    for run in _RUN.finditer(text):
        if not (readings := _readings(run[0])):
            continue
        at, taken = run.start(), 0
        for start, end, needs in readings:
            if start < taken or _PART_OF_MORE.match(text, at + end):
                continue
            if needs == _Needs.NOTHING or _is_supported(text, at + start, at + end, needs):
                taken = end
                yield _with_given_name(text, at + start, at + end)


def full_names(text: str) -> Iterator[str]:
    """Yield each name of two words or more, but for those of streets and towns."""
    if names := [span for span in name_spans(text) if " " in text[span.start : span.end]]:
        places = [Span(start, end_of_town(text, end)) for start, end in streets_in(text)]
        for start, end in names:
            if not any(place.start <= start < place.end for place in places):
                yield text[start:end]


def in_small_letters(text: str) -> Iterator[Span]:
    """Yield the names that somebody typed without capitals, or in a script that has none."""
    for field in () if text.isascii() else _IN_ANOTHER_SCRIPT.finditer(text):
        if follows(_STATED_BEFORE, text, field.start(1)):
            yield Span(*field.span(1))
    for said in _CALLS_ITSELF.finditer(text):
        word = _LETTERS.match(text, said.end())
        if word and (is_given_name(word[0]) or not is_word(word[0])):
            yield Span(word.start(), _end_of_surname(text, word.end()) or word.end())
    for line in _LINE_WITHOUT_CAPITALS.finditer(f"\n{text}"):
        for word in _SMALL_WORD.finditer(text, line.start(), line.end() - 1):
            end = _is_given_name(word[0]) and _end_of_surname(text, word.end())
            if end and (not is_word(word[0]) or follows(_GREETING, text, word.start())):
                yield Span(word.start(), end)


def _end_of_surname(text: str, end_of_given_name: int) -> int | None:
    found = _AFTER_A_GIVEN_NAME.match(text, end_of_given_name)
    if found is None or found[1] in BEFORE_NAMES:
        return None
    is_one = is_usual_surname(found[1]) or (len(found[1]) > 3 and not is_word(found[1]))
    return found.end() if is_one else None


def parts_of(names: Iterable[str], text: str) -> Iterator[Span]:
    """Find each word of these names by itself, unless it is a plain word there, as `mark` is."""
    words = {key_of(word) for name in names for word in _LETTERS.findall(name)} - _NO_PARTS
    for word in _LETTERS.finditer(text) if words else ():
        if key_of(word[0]) in words and not (word[0].islower() and is_word(word[0])):
            yield Span(*word.span())


_NO_PARTS = PARTICLES | HONORIFICS | SUFFIXES


def _with_given_name(text: str, start: int, end: int) -> Span:
    """Read `Marsh, Orla` as one name where a field holds nothing else."""
    rest = _SURNAME_FIRST.match(text, end)
    is_one = rest and " " not in text[start:end] and follows(_STATED_BEFORE, text, start)
    return Span(start, rest.end() if rest and is_one else end)


def _is_supported(text: str, start: int, end: int, needs: _Needs) -> bool:
    if follows(_STATED_BEFORE, text, start):
        return True
    if needs == _Needs.A_STATEMENT and is_word(text[start:end]):  # As `She` is.
        return False
    if _STATED_AFTER.match(text, end):
        return True
    if text[end : end + 1] in ",.!\n" and follows(_GREETING, text, start):
        return not is_word(text[start:end]) or needs == _Needs.A_HINT
    if needs == _Needs.A_HINT and (
        _HINT_AFTER.match(text, end) or follows(_HINT_BEFORE, text, start)
    ):
        return True
    name, near = text[start:end], text[max(start - _NEAR, 0) : end + _NEAR]
    return (
        "@" in near
        and " " in name
        and may_be_person(name.split())
        and any(_spells_both(name, address) for address in _ADDRESS_NEAR.findall(near))
    )


def _spells_both(name: str, address: str) -> bool:
    """A firm's address spells its name too, but mostly by one word."""
    return fits_address(name, address) and key_of(address[:-1]) not in key_of(name).split()


@lru_cache(maxsize=2**17)
def _readings(run: str) -> tuple[tuple[int, int, _Needs], ...]:
    """Where capitalized words may be a name. Of readings that overlap, the longer comes first."""
    found: list[tuple[int, int, _Needs]] = []
    words: list[re.Match[str]] = []
    has_title = False
    for word in [*_WORD.finditer(run), None]:
        key = key_of(word[0]) if word else ""
        if word and not _is_no_name(word[0], key, is_first=not words):
            words.append(word)
            continue
        while words and (words[-1][0] in PARTICLES or len(key_of(words[-1][0])) == 1):
            words.pop()
        if words and (has_title or key not in NOT_PEOPLE):
            texts = [one[0] for one in words]
            for first, needs in _ways_to_read(texts, has_title):
                found.append((words[first].start(), words[-1].end(), needs))
        words, has_title = [], key in HONORIFICS
    return tuple(found)


def _is_no_name(word: str, key: str, *, is_first: bool) -> bool:
    if INITIALS.fullmatch(word):
        return is_first and word in ("I", "A")
    return (
        key in HONORIFICS
        or key in SUFFIXES
        or key in BEFORE_NAMES
        or key in NOT_PEOPLE
        or key.partition("'")[2] in ("m", "ll", "ve", "d", "re", "t")
        or (is_first and word in PARTICLES)
    )


def _ways_to_read(words: Sequence[str], has_title: bool) -> Iterator[tuple[int, _Needs]]:
    """Yield the number of the name's first word, and what it needs."""
    own = [word for word in words if word not in PARTICLES]
    if has_title and len(own) <= MOST_WORDS:
        yield 0, _Needs.NOTHING
        return
    person = person_in(words) if len(words) > 1 else ()
    first = len(words) - len(person)
    if 1 < len(own) <= MOST_WORDS and first and not (person and _is_plain_word(words[0])):
        is_given = is_given_name(words[0]) and not is_place(" ".join(words))
        if is_given and len(own) == 2 and not (is_word(words[0]) or is_place(words[0])):
            yield 0, _Needs.NOTHING
        else:
            is_likely = is_given or (_may_be_surname(words[-1]) and not _is_plain_word(words[0]))
            yield 0, _Needs.A_HINT if is_likely else _Needs.A_STATEMENT
    if person and len(own) - first <= MOST_WORDS:
        yield first, _Needs.NOTHING if _is_sure(person) else _Needs.A_HINT
        return
    if len(words) > 2 and _is_plain_word(words[0]):  # Such as the first of a sentence.
        yield from ((first + 1, needs) for first, needs in _ways_to_read(words[1:], False))
    is_alone = len(words) == 1 or (len(words) == 2 and _is_plain_word(words[0]))
    if (
        is_alone
        and not (words[1:] and is_place(" ".join(words)))
        and (needs := _of_one_word(words[-1])) is not None
    ):
        yield len(words) - 1, needs


def _is_sure(person: Sequence[str]) -> bool:
    """Words that no list knows are a name too, but in capitals they are more often a heading."""
    return is_listed(" ".join(person)) or (is_person(person) and not person[0].isupper())


def _of_one_word(word: str) -> _Needs | None:
    if key_of(word) in CALENDAR or (word.isupper() and not is_given_name(word)):
        return None
    if is_given_name(word) or is_usual_surname(word):
        if word.isupper() or (is_word(word) and not is_given_name(word)):
            return _Needs.A_STATEMENT
        return _Needs.A_HINT if is_word(word) or is_place(word) or len(word) < 4 else _Needs.NOTHING
    return _Needs.A_STATEMENT if is_surname(word) or not is_word(word) else None


def _may_be_surname(word: str) -> bool:
    return is_surname(word) or is_proper_noun(word)


def _is_plain_word(word: str) -> bool:
    return is_word(word) and not is_given_name(word) and not INITIALS.fullmatch(word)
