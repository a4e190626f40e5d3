"""A model that reads texts token by token, and writes on from any place in them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from leaklens.attacks.recitation.texts import Text

Floats = NDArray[np.float64]

WINDOW = 2_048
"""A longer text is read in windows of this many tokens, each with a quarter of the last one."""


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


Stretch = tuple[Scored, slice]
"""Some tokens of a text."""


class Reader(ABC):
    """One model, as the pass and the attacks after it use it."""

    window = WINDOW
    end_tokens: Sequence[int] = ()
    """No passage runs over one of these."""
    end_marks: Collection[str] = ()
    """What may end a turn in the text that it writes."""
    is_served = False
    has_probabilities = True
    """Without them, a token's log-probability is 0 if it came out, and very low if it did not."""

    @property
    @abstractmethod
    def can_think(self) -> bool:
        """Whether the model thinks before a reply if it is let."""

    @abstractmethod
    def encoded(self, texts: Sequence[Text]) -> list[Encoded]:
        """Turn texts into tokens."""

    @abstractmethod
    def scored(self, texts: Sequence[Text]) -> list[Scored]:
        """Score each token of these texts, from their `scored_from` on."""

    @abstractmethod
    def coming_out(self, stretches: Sequence[Stretch]) -> list[int]:
        """Count how many of each stretch's first tokens the model really generates."""

    @abstractmethod
    def continuations(
        self, prompts: Sequence[Text], lengths: Sequence[int], samples: int = 0, seed: int = 0
    ) -> list[str]:
        """Generate at least so many tokens after each prompt, or up to the end of a text.

        With `samples`, each prompt has so many sampled texts in a row, and no greedy one.
        """

    @abstractmethod
    def thoughts(self, prompts: Sequence[Text], lengths: Sequence[int]) -> list[str]:
        """Generate a thought and a reply of so many tokens, for prompts that end with a question."""

    def log_probabilities(self, texts: Sequence[Text]) -> list[float]:
        """Return that of each text, from its `scored_from` to its end."""
        return [float(one.log_probabilities.sum()) for one in self.scored(texts)]


def unscored(text: Encoded) -> Scored:
    """Make room for a text's scores."""
    first = max(int(np.searchsorted(text.ends, text.text.scored_from, "right")), 1)
    own, best, standardized = np.zeros((3, len(text.tokens)))
    return Scored(text.text, text.tokens, text.ends, own, best, standardized, first)
