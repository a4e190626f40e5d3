"""A model that reads texts token by token, and writes on from any place in them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leaklens.attacks.likelihood import log_probabilities
from leaklens.attacks.recitation.texts import Text
from leaklens.config import Decoding, GenerateSettings
from leaklens.models import Forward, Model, continued, score_plainly

Floats = NDArray[np.float64]
Continued = tuple[list[int], list[int]]
"""A prompt, and the tokens that follow it."""

WINDOW = 2_048
"""A longer text is read in windows of this many tokens, each with a quarter of the last one."""
_ROOM_STEP = 8  # Texts of about one length are written together.


@dataclass(eq=False)
class Encoded:
    """A text's tokens, after any opening of the tokenizer's."""

    text: Text
    tokens: list[int]
    ends: NDArray[np.int64]
    """The character at which each token ends."""

    def tokens_of(self, start: int, end: int) -> slice:
        """Return the tokens that share a character with a stretch."""
        first = int(np.searchsorted(self.ends, start, "right"))
        last_end = self.ends[min(int(np.searchsorted(self.ends, end)), len(self.ends) - 1)]
        return slice(first, int(np.searchsorted(self.ends, last_end, "right")))

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """The character at which each token starts."""
        return np.concatenate([[0], self.ends[:-1]])

    @cached_property
    def is_in_words(self) -> NDArray[np.bool_]:
        """Whether each token has a letter or digit of the record, and is not just of its layout."""
        text = self.text.text
        counts = np.fromiter(map(str.isalnum, text), np.int64, len(text))
        own = np.zeros(len(text), np.bool_)
        for part in self.text.parts:
            own[part.start : part.end] = True
        so_far = np.concatenate([[0], np.cumsum(counts * own)])
        # Of a character in several tokens, the first has its place and the others have none.
        found: NDArray[np.bool_] = (
            so_far[self.ends] > so_far[np.minimum(self.starts, self.ends - 1).clip(0)]
        )
        return found


@dataclass(eq=False)
class Scored(Encoded):
    """What a model makes of each token. One that was not scored has 0 throughout."""

    log_probabilities: Floats
    best: Floats
    standardized: Floats
    first: int
    """The first token that was scored."""

    @cached_property
    def is_given(self) -> NDArray[np.bool_]:
        """Whether each token is the likeliest, so that greedy decoding gives it."""
        return (self.log_probabilities >= self.best) & (np.arange(len(self.best)) >= self.first)

    def log_probability(self, start: int, end: int) -> float:
        """Return that of a stretch of characters."""
        return float(self.log_probabilities[self.tokens_of(start, end)].sum())

    def on_tokens_of(self, other: Encoded) -> Floats:
        """Return the log-probabilities for the same text's tokens by another tokenizer."""
        if self.tokens == other.tokens:
            return self.log_probabilities
        so_far = np.interp(other.ends, [0, *self.ends], [0, *self.log_probabilities.cumsum()])
        return np.diff(np.concatenate([[0], so_far]))


class Reader:
    """One model, as it is now. After a change to its weights it needs a new reader."""

    def __init__(
        self,
        model: Model,
        batch_size: int | None = None,
        *,
        standardizes: bool = False,
        lead: Sequence[int] = (),
    ) -> None:
        """`lead` are tokens to put before all that it reads."""
        self.model, self.batch_size, self._lead = model, batch_size, list(lead)
        self._forward = Forward(model, batch_size, standardizes=standardizes)
        self.window = min(model.positions, WINDOW) - len(lead)

    def encoded(self, texts: Sequence[Text]) -> list[Encoded]:
        """Turn texts into tokens."""
        return _encoded(self.model, texts)

    def scored(self, texts: Sequence[Text]) -> list[Scored]:
        """Score each token of these texts, from their `scored_from` on."""
        found, windows, places = [], [], []
        for one in self.encoded(texts):
            first = max(int(np.searchsorted(one.ends, one.text.scored_from, "right")), 1)
            blank = np.zeros((3, len(one.tokens)))
            found.append(
                Scored(one.text, one.tokens, one.ends, blank[0], blank[1], blank[2], first)
            )
            for start, new, end in _windows(first, len(one.tokens), self.window):
                windows.append((self._lead + one.tokens[start:end], len(self._lead) + new - start))
                places.append(blank[:, new:end])
        for batch in self._forward.run([tokens for tokens, _ in windows], [n for _, n in windows]):
            for number, scores in batch.items():
                places[number][:] = scores
        return found

    def context(self, text: Encoded, token: int) -> list[int]:
        """Return the tokens after which this one is scored."""
        windows = _windows(token, max(len(text.tokens), token + 1), self.window)
        return text.tokens[next(windows)[0] : token]

    def log_probabilities(self, pairs: Sequence[Continued]) -> list[float]:
        """Return the log-probability of each continuation. Those of one prompt share its reading."""
        return list(log_probabilities(self._forward.engine, map(self._joined, pairs)))

    def _joined(self, pair: Continued) -> tuple[list[int], int]:
        following = pair[1][: self.window - 1]
        prompt = self._fitted(pair[0], len(following))
        return prompt + following, len(prompt)

    def written(
        self, prompts: Sequence[list[int]], lengths: Sequence[int], samples: int = 0, seed: int = 0
    ) -> list[list[int]]:
        """Generate at least so many tokens after each prompt, or up to the end of a text.

        With `samples`, each prompt has so many sampled texts in a row, and no greedy one.
        """
        by_room, draws = defaultdict(list), max(samples, 1)
        for number, length in enumerate(lengths):
            by_room[min(length + -length % _ROOM_STEP, self.window // 2)].append(number)
        found: list[list[int]] = [[]] * (draws * len(prompts))
        for room, numbers in by_room.items():
            settings = GenerateSettings(
                kind="fact",
                new_tokens=room,
                decoding=Decoding(method="sample" if samples else "greedy"),
                seed=seed,
            )
            fitted = [self._fitted(prompts[number], room) for number in numbers]
            texts = iter(continued(self._forward.engine, fitted, settings, draws))
            for number in numbers:
                found[number * draws : (number + 1) * draws] = [next(texts) for _ in range(draws)]
        return found

    def _fitted(self, prompt: list[int], new_tokens: int) -> list[int]:
        room = min(self.model.positions - len(self._lead) - new_tokens, self.window)
        return self._lead + self.model.tokenizer.cut(prompt, room).tokens


def scored_plainly(model: Model, text: Text) -> Scored:
    """Score a whole text through transformers, a window at a time: the slow twin of `Reader.scored`."""
    (one,) = _encoded(model, [text])
    scores = np.zeros((3, len(one.tokens)))
    for start, new, end in _windows(1, len(one.tokens), min(model.positions, WINDOW)):
        scores[:, new:end] = np.array(score_plainly(model, one.tokens[start:end]))[
            :, new - start - 1 :
        ]
    return Scored(text, one.tokens, one.ends, scores[0], scores[1], scores[2], 1)


def _encoded(model: Model, texts: Sequence[Text]) -> list[Encoded]:
    found, both = [], model.tokenizer.encode_with_ends([text.text for text in texts])
    for text, (tokens, ends) in zip(texts, both, strict=True):
        opening = [] if text.has_opening else model.tokenizer.opening
        rising = np.maximum.accumulate(np.array([0] * len(opening) + ends, np.int64))
        found.append(Encoded(text, opening + tokens, rising))
    return found


def _windows(first: int, length: int, window: int) -> Iterator[tuple[int, int, int]]:
    """Each window's start, its first token to score, and its end."""
    start = end = 0
    while end < length:
        new, end = max(end, first), min(start + window, length)
        if new < end:
            yield start, new, end
        start = end - max(window // 4, 1)
