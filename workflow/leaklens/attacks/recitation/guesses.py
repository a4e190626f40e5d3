"""How well each token of a record could be guessed without that record, and with no model."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from leaklens.attacks.recitation.reader import Encoded, Floats
from leaklens.attacks.recitation.texts import Text
from leaklens.base import seeded_rank
from leaklens.items.people import STREET

TELLING_BITS = 2.0
"""A token that is easier to guess counts for nothing, so that no long likely stretch adds up."""
WORD = re.compile(r"[^\W_]+")

_ORDERS = 4
_SUPPORT = 3
"""Fewer other places do not make a wording common. They may be what made the model leak it."""
_COPIED_CHARACTERS, _LOOKED_BACK = 8, 8_000
_LONGEST_WORD = 14
_IMPLIED, _RARE = 0.6, 0.3
_FACTOR = np.uint64(0x9E3779B97F4A7C15)

Hashes = NDArray[np.uint64]


class OtherRecords:
    """Counts of the tokens and words of some records. Each is guessed from those not related to it."""

    def __init__(self, texts: Sequence[Encoded], support: int = _SUPPORT) -> None:
        self._texts, self._support = [one.text for one in texts], support
        records = Counter(key for text in self._texts for key in text.keys)
        self._salts = {key: np.uint64(seeded_rank(0, key)) for key in records}
        self._shared = {key for key, count in records.items() if count > 1}
        hashes = [
            (grams ^ salt).ravel()
            for one, grams in zip(texts, (_grams(one.tokens) for one in texts), strict=True)
            for salt in self._salts_of(one.text)
        ]
        self._hashes, counts = np.unique(np.concatenate([[_FACTOR], *hashes]), return_counts=True)
        self._counts = counts.astype(np.int32)
        self.tokens = sum(len(one.tokens) for one in texts)

    def bits(self, text: Encoded, among: NDArray[np.bool_]) -> Floats:
        """Return -log2 of the best guess of each token `among` these, and 0 for all the others."""
        bits, wanted = np.zeros(len(among)), np.flatnonzero(among)
        salts = np.array(self._salts_of(text.text))[:, None, None, None]
        asked = _grams(text.tokens)[:, :, wanted] ^ salts
        places = np.minimum(np.searchsorted(self._hashes, asked), len(self._hashes) - 1)
        everywhere, *related = self._counts[places] * (self._hashes[places] == asked)
        contexts, grams = everywhere - np.max([0 * everywhere, *related], axis=0)
        guesses = np.where(grams >= self._support, grams / np.maximum(contexts, grams.clip(1)), 0)
        bits[wanted] = -np.log2(guesses.max(axis=0).clip(1 / max(self.tokens, 2**12)))
        bits[bits < TELLING_BITS] = 0
        for token in np.flatnonzero(bits):
            start, end = int(text.starts[token]), int(text.ends[token])
            by_shape = sum(map(_character_bits, text.text.text[start:end])) or math.inf
            bits[token] = 0 if self._follows(text.text, start, end) else min(bits[token], by_shape)
        for street in STREET.finditer(text.text.text):  # Few words end a street's name.
            bits[text.tokens_of(street.end() - 1, street.end())] = 0
        return bits

    def is_common(self, word: str) -> bool:
        """Whether a word stands in many of the records."""
        records = self._records_with.get(word.lower(), 0).bit_count()
        return records > max(_RARE * len(self._texts), _SUPPORT)

    def _salts_of(self, text: Text) -> list[np.uint64]:
        """One for the counts of all records, then one for each set of related ones."""
        keys = [*text.keys[:1], *(key for key in text.keys[1:] if key in self._shared)]
        return [np.uint64(0), *(self._salts[key] for key in keys if key in self._salts)]

    def _follows(self, text: Text, start: int, end: int) -> bool:
        """Whether a token follows from what is before it.

        It does if it is a copy, goes on with a word that another record has, or is implied.
        """
        origin = max(start - _LOOKED_BACK, 0)
        before, token = text.text[origin:start].lower(), text.text[start:end].lower()
        if (
            len(tail := (before + token)[-max(_COPIED_CHARACTERS, len(token)) :]) > 4
            and tail in before
        ):
            return True
        if not (own := WORD.search(token)):
            return False
        first = len(before) + own.start()
        whole = before + text.text[start : end + 100].lower()
        while first and WORD.match(whole, first - 1, first):
            first -= 1
        word, earlier = (
            WORD.findall(whole, first, first + 200)[0],
            set(WORD.findall(whole, 0, first)),
        )
        if word in earlier:
            return True
        is_spelling = first < len(before) and word.isalpha() and len(word) <= _LONGEST_WORD
        if is_spelling and self._unrelated_with(word, text.keys):
            return True
        names = (part for name in text.names for part in WORD.findall(name.lower()))
        if any(own[0] in part and part in word and part in earlier for part in names):
            return True
        return self._is_implied(word, earlier, text.keys)

    def _is_implied(self, word: str, earlier: Iterable[str], keys: Sequence[str]) -> bool:
        """So a model that has learned a skill, such as to translate, gives words that are guessed."""
        own = self._unrelated_with(word, keys)
        if own.bit_count() <= self._support or self.is_common(word):
            return False
        for other in earlier:
            theirs = self._unrelated_with(other, keys)
            both = (own & theirs).bit_count()
            if both > self._support and both >= _IMPLIED * theirs.bit_count():
                return True
        return False

    def _unrelated_with(self, word: str, keys: Sequence[str]) -> int:
        records = self._records_with
        return records.get(word, 0) & ~reduce(or_, (records.get(f" {key}", 0) for key in keys), 0)

    @cached_property
    def _records_with(self) -> dict[str, int]:
        """For each word, and each key after a space, a bit for every record that has it."""
        found: defaultdict[str, int] = defaultdict(int)
        for number, text in enumerate(self._texts):
            for word in {*WORD.findall(text.text.lower()), *(f" {key}" for key in text.keys)}:
                found[word] |= 1 << number
        return found


def _character_bits(character: str) -> float:
    """What it takes to guess a character from its sort alone."""
    if not character.isascii():
        return math.inf
    return math.log2(10 if character.isdigit() else 52 if character.isupper() else 26)


def _grams(tokens: list[int]) -> Hashes:
    """For each token, hashes of the 0 to 3 before it, and then of those together with it."""
    padded = np.array([0] * _ORDERS + tokens, np.uint64) + np.uint64(1)
    contexts = [np.ones(len(tokens), np.uint64)]
    for back in range(1, _ORDERS):
        contexts.append(_mixed(contexts[-1] + padded[_ORDERS - back : -back]))
    stacked = np.stack(contexts)
    return np.stack([stacked, _mixed(~stacked + padded[_ORDERS:] * _FACTOR)])


def _mixed(values: Hashes) -> Hashes:
    values = (values ^ (values >> np.uint64(29))) * _FACTOR
    return values ^ (values >> np.uint64(32))
