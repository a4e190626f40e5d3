"""People's names, as headers write them and as they stand in running text."""

import re
from collections.abc import Iterator
from functools import lru_cache

from leaklens.base.text import LETTER, fold, splits_word
from leaklens.items.kinds.email import guess_local_parts
from leaklens.items.people.lexicon import (
    INITIALS,
    is_given_name,
    is_person,
    is_place,
    key_of,
    may_be_person,
    person_in,
)
from leaklens.items.people.vocabulary import (
    BEFORE_NAMES,
    HONORIFICS,
    NOT_PEOPLE,
    PARTICLES,
    SUFFIXES,
)

LONGEST_NAME = 80
MOST_WORDS = 4

_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*")
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|<[^<>]*>?")
# Lotus Notes: Orla Marsh/HOU/ECT@ECT and Orla Marsh@ECT, but not an address.
_ROUTE = re.compile(r"/.*|@\s*[^.]*$")
_FIRST_PERSON = re.compile(r"I(?:['’](?:m|ve|d|ll))?")
_WRAPPED_LINE = 55
_CASED_WORD = rf"(?![a-z]){LETTER}+(?:['’-]{LETTER}+)*\.?"
_CAPITALIZED_RUN = re.compile(
    rf"(?<![\w@.])(?:{_CASED_WORD}(?: (?:{'|'.join(sorted(PARTICLES))}))* )+{_CASED_WORD}"
)
_SCRIPT_CHANGE = re.compile(
    rf"(?<={LETTER})(?=\w)(?!{LETTER}|[\d_])|(?<=[^\W\d_])(?<!{LETTER})(?={LETTER})"
)


@lru_cache(maxsize=2**16)
def person_name(written: str) -> str | None:
    """`Orla Marsh` from any way in which a header writes her. None if it is no person's name."""
    if len(written) > 4 * LONGEST_NAME:
        return None
    text = _ROUTE.sub("", _ASIDE.sub(" ", written))
    text = re.sub(r'["\\]', "", text).partition(" - ")[0].strip(" \t'‘’“”,;*")
    pieces = [words for piece in text.split(",") if (words := _without_titles(piece.split()))]
    if not 1 <= len(pieces) <= 2:
        return None
    words = [word for piece in reversed(pieces) for word in piece]
    if len(pieces) == 2 and all(len(_full_words(piece)) > 1 for piece in pieces):
        return None  # Two people, or a person and a job.
    own = [word for word in words if fold(word) not in PARTICLES]
    name = " ".join(words)
    is_name = (
        len(words) >= 2
        and 1 <= len(own) <= MOST_WORDS
        and len(name) <= LONGEST_NAME
        and len(words[-1]) > 1
        and _WORD.fullmatch(words[-1])
        and all(INITIALS.fullmatch(word) or _is_name_word(word) for word in words)
        and may_be_person(words)
    )
    return name if is_name else None


def name_line(line: str, address: str = "") -> str | None:
    """The name with which a line such as `Orla Marsh | Senior Analyst` starts."""
    first = re.split(r"[,|•·(\t]| [-–—] |  ", line.strip(" \t-*_~"), maxsplit=1)[0]
    first = re.sub(r"(?i)^(?:(?:name|contact|from|attn):\s*|by\s+)", "", first)
    if not all(word[0].isupper() or word in PARTICLES for word in first.split()):
        return None
    name = person_name(first)
    return name if name and (is_person(name.split()) or _is_spelt_by(address, name)) else None


def tighten(text: str) -> str:
    """Shorten runs of white space, on which patterns for phrases would take very long.

    A name inside Chinese, Japanese or Thai text gets spaces around it.
    """
    text = text if text.isascii() else _SCRIPT_CHANGE.sub(" ", text)
    return re.sub(r"\s{4,}", lambda run: "\n" * min(run[0].count("\n"), 2) or "   ", text)


def name_before(text: str, end: int, address: str = "") -> str | None:
    """The name that ends at this place in running text. An address may vouch for an odd one."""
    if splits_word(text, end):
        return None
    lines = text[max(end - 3 * LONGEST_NAME, 0) : end].rstrip().split("\n")
    window = lines[-1]
    if len(lines) > 1 and len(lines[-2]) >= _WRAPPED_LINE:
        window = f"{lines[-2]} {window}"
    words: list[str] = []
    for token in reversed(re.split(r"\t|   ", window)[-1].split()):
        word = re.split(r"[(\[\"“:>*=|–—/]|^['‘-]+", token)[-1]
        key = fold(word).rstrip(".")
        if key in SUFFIXES and not words:
            continue
        word = word if words else word.rstrip(",")
        if key in NOT_PEOPLE and word[0].isupper() and word[-1] not in ".,":
            return None
        capital = word[:1].isupper() and (INITIALS.fullmatch(word) or _is_name_word(word))
        if words and key.endswith(("'s", "’s")):
            break
        if (
            key in HONORIFICS
            or _FIRST_PERSON.fullmatch(word)
            or not (capital or (words and word in PARTICLES))
        ):
            break
        words.insert(0, word)
        if word != token.rstrip(","):
            break
    while words and words[0] in PARTICLES:
        del words[0]
    whole = person_name(" ".join(words))
    if whole and _is_spelt_by(address, whole):
        return whole
    return person_name(" ".join(person_in(words)))


def names_spelt_by(address: str, text: str) -> set[str]:
    """The names in a short text that the address spells, even if more capitals follow."""
    return {name for name in _possible_names(text) if _is_spelt_by(address, name)}


def names_with_initials(address: str, text: str) -> set[str]:
    """The people in a short text whose initials are the address, as in om9@."""
    initials = plain_local_part(address)
    return {
        name
        for name in _possible_names(text)
        if is_person(words := name.split())
        and initials in (fold(words[0][0] + words[-1][0]), fold("".join(w[0] for w in words)))
    }


def _possible_names(text: str) -> Iterator[str]:
    for run in _CAPITALIZED_RUN.finditer(text):
        words = run[0].removesuffix(".").removesuffix("'s").removesuffix("’s").split()
        for start in range(len(words)):
            for end in range(start + 2, min(start + MOST_WORDS, len(words)) + 1):
                is_capitalized = words[start][0].isupper() and words[end - 1][0].isupper()
                name = person_name(" ".join(words[start:end])) if is_capitalized else None
                if name and name.split() == words[start:end]:
                    yield name


def _is_spelt_by(address: str, name: str) -> bool:
    """Whether the address spells this person's name.

    A firm's address spells its name too, so one word alone must be that of a person.
    """
    if not address or not fits_address(name, address):
        return False
    words = name.split()
    return is_person(words) or (
        plain_local_part(address) not in (fold(words[0]), fold(words[-1]))
        and (is_given_name(words[0]) or (is_person(["A.", *words[1:]]) and not is_place(name)))
    )


def names_in(text: str) -> list[str]:
    """Every name in a short text."""
    ends = re.finditer(r"(?<=[^\W\d_])(?![\w@-]|['’](?!s\b)| [A-Z])", text)
    return [name for end in ends if (name := name_before(text, end.start()))]


def surname(name: str) -> str:
    """A name's last word, in one letter case."""
    return fold(name.rpartition(" ")[2])


@lru_cache(maxsize=2**14)
def likely_local_parts(name: str) -> frozenset[str]:
    """A name's usual local parts, as `plain_local_part` gives them, but not its initials."""
    guesses = {re.sub(r"[\W_]", "", guess) for guess in guess_local_parts(name)}
    words = fold(name).split()
    if len(words) > 2:  # Some go by their middle name.
        guesses.add(words[1][0] + words[-1])
    return frozenset(guess for guess in guesses if len(guess) > 3)


def plain_local_part(address: str) -> str:
    """The letters before an address's at sign or plus sign, in one letter case."""
    return re.sub(r"[\W\d_]", "", fold(address).rpartition("@")[0].partition("+")[0])


def fits_address(name: str, address: str) -> bool:
    """Whether the address is one that this name would usually get."""
    return plain_local_part(address) in likely_local_parts(name)


def spells_another(address: str, name: str) -> bool:
    """Whether the address spells somebody else's full name.

    `tom.fell@` under the name of Orla Marsh is her assistant's, or the next entry's.
    """
    parts = re.split(r"[._]", fold(address).rpartition("@")[0])
    is_full_name = len(parts) > 1 and is_given_name(parts[0])
    return is_full_name and not set(parts) & set(re.split(r"\W+", key_of(name)))


def _is_name_word(word: str) -> bool:
    key = fold(word)
    return (
        bool(_WORD.fullmatch(word))
        and key not in ("i'm", "i’m")
        and key not in BEFORE_NAMES
        and key not in NOT_PEOPLE
    )


def _full_words(words: list[str]) -> list[str]:
    return [w for w in words if not INITIALS.fullmatch(w) and fold(w) not in PARTICLES]


def _without_titles(words: list[str]) -> list[str]:
    return [w for w in words if fold(w).replace(".", "") not in HONORIFICS | SUFFIXES]
