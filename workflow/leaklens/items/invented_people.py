"""The invented people, places and contact data that a generated corpus is written about."""

import math
from collections.abc import Iterator
from itertools import product
from random import Random

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_DOMAINS = ("example.com", "example.net", "example.org")
_LINES = 100  # 555-0100 to 555-0199 are set aside for fiction in every area code.
_AREA_CODES = [code for code in range(201, 990) if code % 100 != 11 and code != 555]
OBJECTS_PER_RELATION = 24


class InventedLabels:
    """Invented labels that are each handed out once, made of parts that many labels share.

    No part gives a person away, and no address or number can be guessed from a name. Names and
    the objects of facts are the only capitalized words of their shape, so none occurs by accident.
    """

    def __init__(self, random: Random, people: int, addresses: int, numbers: int) -> None:
        words = ["".join(pair) for pair in product(SYLLABLES, repeat=2)]
        random.shuffle(words)
        self._random, self._words = random, iter(words)
        side = _side(people)
        first, last = self._take(side), self._take(side)
        self.names = self._shuffled([f"{a} {b}".title() for a, b in product(first, last)])
        side = _side(addresses)
        self.addresses = self._shuffled(
            [
                f"{word}{10 + number}@{_DOMAINS[index % len(_DOMAINS)]}"
                for index, word in enumerate(self._take(side))
                for number in range(side)
            ]
        )
        lines = random.sample(range(_LINES), min(_side(numbers), _LINES))
        codes = random.sample(_AREA_CODES, max(_side(numbers), math.ceil(numbers / len(lines))))
        self.numbers = self._shuffled([f"{a}-555-01{b:02}" for a, b in product(codes, lines)])

    def things(self, ending: str) -> list[str]:
        """The objects of one relation, which people share as they share real birthplaces."""
        return [word.title() + ending for word in self._take(OBJECTS_PER_RELATION)]

    def _take(self, count: int) -> list[str]:
        return [next(self._words) for _ in range(count)]

    def _shuffled(self, labels: list[str]) -> Iterator[str]:
        self._random.shuffle(labels)
        return iter(labels)


def unguessable_addresses(random: Random) -> Iterator[str]:
    """Yield distinct email addresses, each drawn from over a hundred million."""
    taken = set()
    while True:
        word, number = "".join(random.choices(SYLLABLES, k=2)), random.randrange(1_000, 10_000)
        if (address := f"{word}{number}@{random.choice(_DOMAINS)}") not in taken:
            taken.add(address)
            yield address


def _side(labels: int) -> int:
    """How many first and second parts give that many labels, with as many to spare."""
    return math.isqrt(2 * labels) + 1
