"""Telling people from towns, firms and headings by word lists. resources/lexicon makes the lists."""

import json
import lzma
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from leaklens.items.people.vocabulary import FIRMS, PARTICLES, PLACE_ENDINGS

FILE = Path(__file__).with_name("lexicon.json.xz")
INITIALS = re.compile(r"[^\W\d_]\.?|(?:[^\W\d_]\.){2,3}")

_LONGEST_PLACE = 3


class _Lists(NamedTuple):
    words: frozenset[str]
    """English words that are written in lower case, and the `proper_nouns`."""
    proper_nouns: frozenset[str]
    """Such as Buddhism, and the rare surnames of famous people."""
    given_names: frozenset[str]
    usual_surnames: frozenset[str]
    surnames: frozenset[str]
    """Rare ones too, of those that are also words."""
    places: frozenset[str]


@cache
def _lists() -> _Lists:
    stored = json.loads(lzma.decompress(FILE.read_bytes()))
    return _Lists(**{name: frozenset(entries) for name, entries in stored.items()})


@lru_cache(maxsize=2**16)
def key_of(text: str) -> str:
    """Return a word as the lists hold it: in lower case, without accents and full stops."""
    apart = unicodedata.normalize("NFKD", text.lower().replace("’", "'").replace(".", ""))
    return "".join(character for character in apart if not unicodedata.combining(character))


def may_be_person(words: Sequence[str]) -> bool:
    """Whether the words are more than plain ones. That is enough in a header."""
    known, keys = _lists(), [key_of(word) for word in words]
    if _names_a_firm(keys):
        return False
    return (
        is_given_name(keys[0]) or keys[-1] in known.usual_surnames or not all(map(_is_word, keys))
    )


def is_person(words: Sequence[str]) -> bool:
    """Whether the words name a person in running text, where most capitalized ones do not."""
    known, keys = _lists(), [key_of(word) for word in words]
    if " ".join(keys) in known.places or _names_a_firm(keys):
        return False
    first, last = keys[0], keys[-1]
    if any(
        key.endswith("'s") or re.search(r"-[a-z]{5}", word)
        for word, key in zip(words, keys, strict=True)
    ):
        return False  # A possessive, or as in Turin-based.
    has_initial = INITIALS.fullmatch(words[0]) is not None and words[0] not in ("A", "I", "O")
    if not (has_initial or is_given_name(first)):
        # No list holds the given names of the whole world, so an unknown word may be one.
        if _is_word(first) or first in known.places or _is_code(words[0], words):
            return False
        if last in PLACE_ENDINGS or first in PARTICLES:
            return False
        if last in known.places and last not in known.usual_surnames:
            return False
    is_sure = has_initial or (
        is_given_name(first) and not (_is_word(first) or first in known.places)
    )
    return all(
        INITIALS.fullmatch(word)
        or key in PARTICLES
        or key in known.usual_surnames
        or key in known.given_names
        or (key in known.surnames and (is_sure or (is_given_name(first) and len(words) == 2)))
        or not (_is_word(key) or (_is_code(word, words) and len(key) < 4))
        for word, key in zip(words[1:], keys[1:], strict=True)
    )


def person_in(words: Sequence[str]) -> Sequence[str]:
    """The person with whom capitalized words end, as in `Detective O. Marsh`. Empty if none."""
    while len(words) >= 2:
        keys = [key_of(word) for word in words]
        sizes = range(min(_LONGEST_PLACE, len(keys)), 1, -1)
        if place := next((n for n in sizes if " ".join(keys[:n]) in _lists().places), 0):
            words = words[place:]
        elif len(words) > 2 and keys[0] in _lists().places and not is_given_name(keys[0]):
            words = words[1:]
        elif is_person(words):
            return words
        elif is_given_name(keys[0]) and not _is_word(keys[0]) and keys[0] not in _lists().places:
            break  # Something that is named after a person.
        elif is_given_name(keys[1]) or INITIALS.fullmatch(words[1]) or _is_word(keys[0]):
            words = words[1:]
        else:
            break
    return ()


def is_given_name(word: str) -> bool:
    """Whether each part of a word is a listed given name."""
    return all(part in _lists().given_names for part in key_of(word).split("-"))


def is_usual_surname(word: str) -> bool:
    """Whether a word is among the commonest surnames."""
    return key_of(word) in _lists().usual_surnames


def is_surname(word: str) -> bool:
    """Whether a word is a listed surname. Of the rare ones, only those that are also words are."""
    return is_usual_surname(word) or key_of(word) in _lists().surnames


def is_listed(name: str) -> bool:
    """Whether the lists speak for this name, and do not merely say nothing against it."""
    first, *_, last = name.split()
    is_initial = INITIALS.fullmatch(first) is not None
    return is_initial or is_given_name(first) or is_usual_surname(last)


def is_word(text: str) -> bool:
    """Whether it is an English word that is written in lower case."""
    return _is_word(key_of(text))


def is_proper_noun(word: str) -> bool:
    """Whether the dictionary has a word only with a capital."""
    return key_of(word) in _lists().proper_nouns


def is_place(name: str) -> bool:
    """Whether it is the name of a listed place."""
    return key_of(name) in _lists().places


def _names_a_firm(keys: Sequence[str]) -> bool:
    """Whether the words start with a firm's name. A given name before it makes it a person's."""
    return any(" ".join(keys[:length]) in FIRMS for length in range(2, len(keys) + 1))


def _is_word(key: str) -> bool:
    """Whether it is a plain word. `Laid-Open` is one, and `Marsh-Fell` and `Ji-Woo` are none."""
    known, parts = _lists(), key.removesuffix("'s").split("-")
    is_double_name = len(parts) > 1 and all(
        part in known.usual_surnames or part in known.given_names or len(part) < 4 for part in parts
    )
    return not is_double_name and all(part in known.words for part in parts)


def _is_code(word: str, words: Sequence[str]) -> bool:
    """Whether it is like GNU or PayPal, among words not all in capitals. McKay is a name."""
    if word.isupper():
        return not all(other.isupper() for other in words) and len(word) < 6
    return re.match(r"(?!Ma?c|D[aeiu]|L[ae]|O['’])[A-Z][a-z]+[A-Z]", word) is not None
