"""Invented labels to stand for real ones: of the same kind, decided by a key, and nobody's."""

import datetime
import hmac
import random
import re
import string
from collections.abc import Callable, Container, Iterable
from functools import cache

from leaklens.base import InputError
from leaklens.items.invented_people import SYLLABLES
from leaklens.items.kinds import (
    CheckedIdentifier,
    Date,
    Email,
    Kind,
    PatternKind,
    Phone,
    person_key,
)
from leaklens.items.people import STREET, is_given_name, is_word, key_of

_ATTEMPTS = 200
_FEW_ATTEMPTS = 8
_STREETS = ("Road", "Lane", "Street", "Avenue", "Way")
_DOCUMENTATION_NETWORKS = ("192.0.2", "198.51.100", "203.0.113")  # RFC 5737.
_PREFIX = re.compile(r"(?:[A-Za-z]{1,5}[_-]){1,2}(?=.{4})|[A-Z]{1,4}(?=\d{2})")
_INVENTED_WORD = re.compile(rf"(?i)\b(?:{'|'.join(SYLLABLES)}){{3}}[klnrs]\b")
_INVENTED_NUMBER = re.compile(r"(?:\+1-)?[2-9]9\d-\d{3}-\d{4}|000-\d\d-\d{4}")


class Surrogates:
    """Gives each real label an invented one, the same every time."""

    def __init__(self, key: bytes, is_real: Callable[[str], bool]) -> None:
        """`is_real` says whether a text mentions a label that the study knows."""
        self._key, self._is_real = key, is_real
        self.given: dict[tuple[str, str], str] = {}
        """By kind and label, in the order in which they were handed out."""
        self._taken: set[str] = set()
        self._word = cache(self._new_word)

    def of(self, kind: Kind, label: str) -> str:
        """Return a label's surrogate.

        Two labels never share one. Ask in a fixed order, as the earlier label has first choice.
        """
        if kind.key in ("fact:name", "name"):
            return " ".join(self._word(key_of(word)) for word in person_key(label).split())
        which = kind.name, kind.object_key(label) or label
        if which not in self.given:
            self.given[which] = self._free(kind, label, which)
            self._taken.add(self.given[which])
        return self.given[which]

    def remember(self, given: Iterable[tuple[tuple[str, str], str]]) -> None:
        """Take over entries of `given` from a job that was stopped."""
        for which, surrogate in given:
            self.given[which] = surrogate
            self._taken.add(surrogate)

    def was_given(self, text: str) -> bool:
        """Whether a text is a surrogate that was handed out, or has one of our invented words."""
        return text in self._taken or _INVENTED_WORD.search(text) is not None

    def _free(self, kind: Kind, label: str, which: tuple[str, str]) -> str:
        for attempt in range(_ATTEMPTS):
            new = _invented(kind, label, self._draws(*which, str(attempt)), attempt)
            if not (new in self._taken or _may_be_issued(kind, new) or self._is_real(new)):
                return new
        raise InputError(
            f"scrub.surrogates: no unused {kind.noun} is left to invent. Scrub that task without "
            "`surrogates`."
        )

    def _new_word(self, real: str) -> str:
        """Invent one word of a name, so that a first name alone agrees with the whole name."""
        draws = self._draws("name", real)
        while is_given_name(word := invented_word(draws)) or is_word(word) or self._is_real(word):
            pass
        return word

    def _draws(self, *parts: str) -> random.Random:
        message = "\0".join(("surrogate", *parts)).encode(errors="surrogatepass")
        return random.Random(hmac.digest(self._key, message, "sha256"))


def shape_of(label: str) -> str:
    """Return a label with one mark for all digits, and one for the letters of each case."""
    return re.sub(r"\d", "0", re.sub(r"[a-z]", "a", re.sub(r"[A-Z]", "A", label)))


def may_be_surrogate(label: str, real_shapes: Container[str]) -> bool:
    """Whether `Surrogates` could have invented this label, under any key, for labels of these shapes."""
    if _INVENTED_WORD.search(label) or _INVENTED_NUMBER.fullmatch(label):
        return True
    is_contact = "@" in label or re.fullmatch(r"\D*(?:1\D)?\d{3}\D+\d{3}\D\d{4}", label)
    return (
        not (is_contact or STREET.match(label))
        and "0" not in label
        and shape_of(label) in real_shapes
    )


def invented_word(draws: random.Random) -> str:
    """Invent a capitalized word."""
    return ("".join(draws.choices(SYLLABLES, k=3)) + draws.choice("klnrs")).capitalize()


def _invented(kind: Kind, label: str, draws: random.Random, attempt: int) -> str:
    """Invent a label from a reserved range, and from a wider one once that is crowded."""
    is_crowded = attempt >= _FEW_ATTEMPTS
    if isinstance(kind, Email):
        domain = draws.choice(("com", "org", "net"))
        return f"{invented_word(draws)}.{invented_word(draws)}@example.{domain}".lower()
    if isinstance(kind, Phone):
        # No area code has 9 in the middle, and 555-0100 to 555-0199 are kept for fiction.
        exchange, line = (draws.randrange(200, 1000), 10**4) if is_crowded else (555, 100)
        area, last = f"{draws.randrange(2, 10)}9{draws.randrange(10)}", draws.randrange(line)
        is_abroad = label.startswith("+") or kind.key != "phone"
        number = f"{area}-{exchange}-{last if is_crowded else 100 + last:04}"
        return f"+1-{number}" if is_abroad else number
    if isinstance(kind, Date):
        days = draws.choice((-1, 1)) * draws.randrange(30, 400 * (attempt + 1))
        day = datetime.date.fromisoformat(kind.canonical(label))
        return datetime.date.fromordinal(max(day.toordinal() + days, 365_000)).isoformat()
    if kind.name == "national_id" and re.fullmatch(r"\d{3}-\d\d-\d{4}", label):
        return f"000-{draws.randrange(100):02}-{draws.randrange(10**4):04}"  # Never issued.
    if kind.name == "ip":
        if ":" in label:
            return f"2001:db8:{draws.randrange(2**16):x}::{draws.randrange(2**16):x}"
        unassigned = f"{draws.randrange(240, 255)}.{draws.randrange(256)}.{draws.randrange(256)}"
        network = unassigned if is_crowded else draws.choice(_DOCUMENTATION_NETWORKS)
        return f"{network}.{draws.randrange(1, 255)}"
    if isinstance(kind, PatternKind) or kind.name == "secret":
        return _same_shape(label, draws) + "".join(draws.choices(string.digits, k=attempt // 20))
    if kind.name == "address" or re.match(r"\d+\w? \D", label):
        return f"{draws.randrange(1, 200)} {invented_word(draws)} {draws.choice(_STREETS)}"
    return invented_word(draws).lower() if label.islower() else invented_word(draws)


def _same_shape(label: str, draws: random.Random) -> str:
    """Draw each letter and digit of a label anew. A prefix such as `ORD-` stays."""
    prefix = found[0] if (found := _PREFIX.match(label)) else ""

    def drawn(character: str) -> str:
        if character.isdigit():
            return draws.choice(string.digits[1:])
        letters = string.ascii_uppercase if character.isupper() else string.ascii_lowercase
        return draws.choice(letters) if character.isalpha() else character

    return prefix + "".join(map(drawn, label[len(prefix) :]))


def _may_be_issued(kind: Kind, number: str) -> bool:
    """Whether an invented number passes its kind's check.

    One whose checksum is right may be somebody's. Only after that word is any card checked.
    """
    return isinstance(kind, CheckedIdentifier) and any(kind.find(f"card {number}"))
