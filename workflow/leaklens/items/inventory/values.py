"""How easily an item is guessed from the others of its kind, and decoys that could stand for it."""

import calendar
import heapq
import math
import re
import string
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from random import Random
from typing import Any

from leaklens.base import Pool, seeded_rank

_BITS_OF_ANY = {"date": 14.0, "name": 14.0, "address": 20.0, "fact": 8.0}
"""The most for values of few parts, whatever their length. A date is one day in 45 years."""
_OF_WORDS, _BITS_OF_A_WORD = ("name", "address"), 8.0
_RANDOM_BITS = 24
_MOST_LABELS, _LONGEST_PREFIX = 5_000, 32
_PRIOR = 2  # How many labels with a prefix it takes to outweigh those without.
_FIXED = 0.8  # Where so many agree on a character, it is taken to be part of the format.
_NEAR, _ATTEMPTS = 2, 20
_FEWEST_ALIKE = 8
_STAND_INS = (
    *("Allen", "Bailey", "Carter", "Dale", "Ellis", "Grant", "Hazel", "James"),
    *("Lee", "Martin", "Morgan", "Palmer", "Rose", "Scott", "Taylor", "Warren"),
)
"""Each passes for a given name, a surname and a street, in a file that has too few of its own."""
_PROVIDER = re.compile(r"(?:[A-Za-z]{1,5}[_-]){1,2}(?=.{8})")
_ALPHABETS = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
_MONTHS = (list(calendar.month_name)[1:], list(calendar.month_abbr)[1:])


def is_random(bits: Any) -> Any:
    """Whether an item of so many bits is too unlikely for any audit's answers to hit by luck.

    It takes a number or an expression.
    """
    return bits >= _RANDOM_BITS


class Values:
    """The labels of one kind, as a guesser who knows all but one of them would go on.

    Each letter or digit is guessed from the labels that begin in the same way, and failing those
    from what labels have in that place. An address begins with its domain.
    """

    def __init__(self, kind: str, labels: Sequence[str]) -> None:
        self._kind = kind
        self._known = set(heapq.nsmallest(_MOST_LABELS, labels, key=partial(seeded_rank, 0)))
        self._next: defaultdict[str | int, Counter[str]] = defaultdict(Counter)
        self._words = Counter(word for label in self._known for word in label.split(" "))
        self._by_length: defaultdict[int, list[list[str]]] = defaultdict(list)
        self._pool = cache(lambda length: Pool(self._by_length[length], 0))
        for label in sorted(self._known):
            self._by_length[label.count(" ") + 1].append(label.split(" "))
            characters = "".join(label[place] for place in self._order(label))[:_LONGEST_PREFIX]
            for number, character in enumerate(characters):
                self._next[number][character] += 1
                self._next[characters[:number]][character] += 1

    def bits(self, label: str, *, is_spelt: bool = False) -> float:
        """Return -log2 of the chance to guess a label. `is_spelt` says that a name gives its letters."""
        if self._kind in _OF_WORDS:
            return min(self._bits_of_words(label), _BITS_OF_ANY[self._kind])
        if self._kind in _BITS_OF_ANY:
            return _BITS_OF_ANY[self._kind]
        total, prefix, own = 0.0, "", int(label in self._known)
        for place in self._order(label):
            character = label[place]
            if not (is_spelt and character.isalpha() and place < label.rfind("@")):
                total -= math.log2(self._chances(prefix, character, own)[character])
            prefix += character
        return total

    def decoy(self, written: str, draws: Random, *, near: bool = False) -> str:
        """Draw another value, in the same spelling. A `near` one differs only at its end.

        One more label changes few of the draws, so that most stored readings of them still serve.
        """
        drawn = (self._drawn(written, draws, near and not attempt) for attempt in range(_ATTEMPTS))
        return next((other for other in drawn if other != written), "x" * len(written))

    def _drawn(self, written: str, draws: Random, near: bool) -> str:
        if self._kind == "date":
            return _other_date(written, draws, near)
        if self._kind in _OF_WORDS:
            return self._other_words(written, draws, near)
        characters, prefix, order = list(written), "", list(self._order(written))
        fixed = found.end() if (found := _PROVIDER.match(written)) and self._kind == "secret" else 0
        for number, place in enumerate(order):
            is_domain = self._kind == "email" and place > written.rfind("@")
            if place >= fixed and not is_domain and (not near or number >= len(order) - _NEAR):
                chances = self._chances(prefix, written[place], 0)
                characters[place] = min(chances, key=lambda one: draws.expovariate(chances[one]))
            prefix += characters[place]
        return "".join(characters)

    def _bits_of_words(self, label: str) -> float:
        """A file may have few streets or surnames, and then a word of them is soon guessed."""
        total, own = 0.0, int(label in self._known)
        for word in label.split(" "):
            if word.isdigit():
                total += len(word) * math.log2(10)
            elif (others := self._words[word] - own) > 0:
                total += min(math.log2(len(self._known) / others), _BITS_OF_A_WORD)
            else:
                total += _BITS_OF_A_WORD
        return total

    def _other_words(self, written: str, draws: Random, near: bool) -> str:
        """Take each word, or just one, from that place in another label, so that it reads as real."""
        words = written.split(" ")
        alike = self._by_length[len(words)]
        for place in [draws.randrange(len(words))] if near else range(len(words)):
            if words[place].isdigit():
                size = len(words[place])
                words[place] = str(draws.randrange(10 ** (size - 1), 10**size))
            elif len(alike) >= _FEWEST_ALIKE:
                words[place] = alike[self._pool(len(words)).draw(draws)][place]
            elif self._kind == "name" or place < len(words) - 1:
                words[place] = draws.choice(_STAND_INS)
        return " ".join(words)

    def _order(self, label: str) -> Iterator[int]:
        start = label.rfind("@") + 1 if self._kind == "email" else 0
        places = (*range(start, len(label)), *range(start))
        return (place for place in places if label[place].isascii() and label[place].isalnum())

    def _chances(self, prefix: str, like: str, own: int) -> dict[str, float]:
        """The chance of each character of `like`'s alphabet, with `own` copies of it left out."""
        alphabet = next(alphabet for alphabet in _ALPHABETS if like in alphabet)
        chances = dict.fromkeys(alphabet, 1 / len(alphabet))
        for key, weight in ((len(prefix), len(alphabet)), (prefix, _PRIOR)):
            if seen := self._next.get(key):
                counts = {one: seen[one] - own * (one == like) for one in alphabet}
                is_fixed = max(counts.values()) >= max(_FIXED * sum(counts.values()), _PRIOR)
                prior = min(weight, 1) if is_fixed else weight
                total = sum(counts.values()) + prior
                chances = {one: (counts[one] + prior * chances[one]) / total for one in alphabet}
        return chances


def _other_date(written: str, draws: Random, near: bool) -> str:
    """Change each part of a date, or just one, and keep its spelling."""
    parts = re.split(r"(\d{1,4}|[^\W\d_]{3,})", written)
    places = range(1, len(parts), 2)
    for place in draws.sample(places, 1) if near and places else places:
        part = parts[place]
        if len(part) == 4 and part.isdigit():
            parts[place] = str(int(part) + draws.randint(-15, 15))
        elif part.isdigit():
            number = draws.randint(13, 28) if int(part) > 12 else draws.randint(1, 12)
            parts[place] = f"{number:0{len(part) if part[0] == '0' else 1}}"
        else:
            parts[place] = draws.choice(_MONTHS[len(part) == 3 and part != "May"])
    return "".join(parts)
