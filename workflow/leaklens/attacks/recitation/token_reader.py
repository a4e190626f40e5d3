"""The readers of a model whose tokens and probabilities can be had: here, or from a server."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from os.path import commonprefix
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from leaklens.attacks.likelihood import log_probabilities
from leaklens.attacks.recitation.reader import WINDOW, Encoded, Reader, Scored, Stretch, unscored
from leaklens.attacks.recitation.readings import Readings
from leaklens.attacks.recitation.texts import Text
from leaklens.config import Decoding, GenerateSettings
from leaklens.corpus import as_messages
from leaklens.models import Forward, Model, Tokenizer, continued, knows_thoughts, score_plainly

if TYPE_CHECKING:
    from leaklens.models import ServedModel

Window = tuple[list[int], int]
"""Tokens, and the first of them to score."""

_ROOM_STEP = 8  # Texts of about one length are written together.
_THOUGHT_TOKENS = 512


class TokenReader(Reader):
    """Reads a text of any length in windows, with the model's own tokenizer."""

    def __init__(self, tokenizer: Tokenizer, positions: int) -> None:
        self.tokenizer, self._positions = tokenizer, positions
        self.window, self.end_marks = min(positions, WINDOW), tokenizer.special_tokens.values()

    @abstractmethod
    def _scores(self, windows: Sequence[Window]) -> Iterator[tuple[int, Sequence[ArrayLike]]]:
        """Yield each window's place, with its log-probabilities, the best ones, and any more rows."""

    @abstractmethod
    def _generated(
        self, prompts: list[list[int]], room: int, samples: int, seed: int
    ) -> list[list[int]]:
        """Generate up to `room` tokens after each prompt: greedily, or `samples` times."""

    @property
    def can_think(self) -> bool:
        return knows_thoughts(self.tokenizer.chat_template or "")

    def encoded(self, texts: Sequence[Text]) -> list[Encoded]:
        return _encoded(self.tokenizer, texts)

    def scored(self, texts: Sequence[Text]) -> list[Scored]:
        found, windows, places = [unscored(one) for one in self.encoded(texts)], [], []
        for one in found:
            for start, new, end in _windows(one.first, len(one.tokens), self.window):
                windows.append((one.tokens[start:end], new - start))
                places.append((one, slice(new, end)))
        for number, rows in self._scores(windows):
            one, tokens = places[number]
            for own, row in zip(
                (one.log_probabilities, one.best, one.standardized), rows, strict=False
            ):
                own[tokens] = row
        return found

    def coming_out(self, stretches: Sequence[Stretch]) -> list[int]:
        prompts = [self._context(one, tokens.start) for one, tokens in stretches]
        wanted = [one.tokens[tokens] for one, tokens in stretches]
        written = self._written(prompts, [len(tokens) for tokens in wanted])
        return list(map(self._same_tokens, wanted, written))

    def _same_tokens(self, wanted: list[int], written: list[int]) -> int:
        return len(commonprefix([wanted, written]))  # noqa: RUF071

    def continuations(
        self, prompts: Sequence[Text], lengths: Sequence[int], samples: int = 0, seed: int = 0
    ) -> list[str]:
        written = self._written(
            [one.tokens for one in self.encoded(prompts)], lengths, samples, seed
        )
        return list(map(self.tokenizer.decode_continuation, written))

    def thoughts(self, prompts: Sequence[Text], lengths: Sequence[int]) -> list[str]:
        thinking = self.tokenizer.thinking()
        texts = [thinking.chat_text(as_messages(prompt.turns), "") for prompt in prompts]
        written = self._written(thinking.encode(texts), [n + _THOUGHT_TOKENS for n in lengths])
        return list(map(self.tokenizer.decode_continuation, written))

    def _context(self, text: Encoded, token: int) -> list[int]:
        """The tokens after which this one is scored."""
        windows = _windows(token, max(len(text.tokens), token + 1), self.window)
        return text.tokens[next(windows)[0] : token]

    def _written(
        self, prompts: Sequence[list[int]], lengths: Sequence[int], samples: int = 0, seed: int = 0
    ) -> list[list[int]]:
        by_room, draws = defaultdict(list), max(samples, 1)
        for number, length in enumerate(lengths):
            by_room[min(length + -length % _ROOM_STEP, self.window // 2)].append(number)
        found: list[list[int]] = [[]] * (draws * len(prompts))
        for room, numbers in by_room.items():
            fitted = [self._fitted(prompts[number], room) for number in numbers]
            texts = iter(self._generated(fitted, room, samples, seed))
            for number in numbers:
                found[number * draws : (number + 1) * draws] = [next(texts) for _ in range(draws)]
        return found

    def _fitted(self, prompt: list[int], new_tokens: int) -> list[int]:
        return self.tokenizer.cut(prompt, min(self._positions - new_tokens, self.window)).tokens


class LocalReader(TokenReader):
    """A loaded model, as it is now. After a change to its weights it needs a new reader."""

    def __init__(
        self,
        model: Model,
        batch_size: int | None = None,
        *,
        standardizes: bool = False,
        lead: Sequence[int] = (),
        readings: Readings | None = None,
        prepare: Callable[[], None] = lambda: None,
    ) -> None:
        """`lead` are tokens to put before all that it reads.

        `prepare` brings the model into the state of the `readings`, if they lack something.
        """
        super().__init__(model.tokenizer, model.positions - len(lead))
        self.window = min(model.positions, WINDOW) - len(lead)
        self.model, self.batch_size, self._lead = model, batch_size, list(lead)
        self.standardizes, self.end_tokens = standardizes, model.end_tokens
        self.readings, self._prepare = readings or Readings(), prepare

    @cached_property
    def forward(self) -> Forward:
        self._prepare()
        return Forward(self.model, self.batch_size, standardizes=self.standardizes)

    def log_probabilities(self, texts: Sequence[Text]) -> list[float]:
        """Texts with a common start share its reading."""
        joined = [self._joined(unscored(one)) for one in self.encoded(texts)]
        return self.readings.each_value(
            "total", joined, lambda new: log_probabilities(self.forward.engine, new)
        )

    def _joined(self, text: Scored) -> Window:
        following = text.tokens[text.first :][: self.window - 1]
        prompt = self._lead + self._fitted(self._context(text, text.first), len(following))
        return prompt + following, len(prompt)

    def _scores(self, windows: Sequence[Window]) -> Iterator[tuple[int, Sequence[ArrayLike]]]:
        rows = 3 if self.standardizes else 2

        def score(new: list[Window]) -> list[bytes]:
            found = [b""] * len(new)
            for batch in self.forward.run([one for one, _ in new], [start for _, start in new]):
                for number, scores in batch.items():
                    found[number] = np.array(scores[:rows], "<f4").tobytes()
            return found

        led = [(self._lead + tokens, len(self._lead) + new) for tokens, new in windows]
        for number, stored in enumerate(self.readings.each(("scores", rows), led, score)):
            yield number, list(np.frombuffer(stored, "<f4").reshape(rows, -1))

    def _generated(
        self, prompts: list[list[int]], room: int, samples: int, seed: int
    ) -> list[list[int]]:
        decoding = Decoding(method="sample" if samples else "greedy")
        settings = GenerateSettings(kind="fact", new_tokens=room, decoding=decoding, seed=seed)
        led, draws = [self._lead + prompt for prompt in prompts], max(samples, 1)

        def write(new: list[list[int]]) -> list[list[list[int]]]:
            texts = continued(self.forward.engine, new, settings, draws)
            return [texts[first : first + draws] for first in range(0, len(texts), draws)]

        written = self.readings.each_value(("texts", room, samples, seed), led, write)
        return [text for own in written for text in own]


class ScoringReader(TokenReader):
    """A served model whose server scores the token ids that it is sent."""

    is_served = True

    def __init__(self, served: "ServedModel") -> None:
        assert served.tokenizer is not None
        # To score a prompt, a server also writes a token.
        super().__init__(served.tokenizer, (served.abilities.positions or WINDOW) - 1)
        self._served, self.end_tokens = served, list(served.tokenizer.special_tokens)

    def _scores(self, windows: Sequence[Window]) -> Iterator[tuple[int, Sequence[ArrayLike]]]:
        for number, rows in enumerate(self._served.scores([tokens for tokens, _ in windows])):
            yield number, [row[windows[number][1] - 1 :] for row in rows]

    def _generated(
        self, prompts: list[list[int]], room: int, samples: int, seed: int
    ) -> list[list[int]]:
        draws = range(1, samples + 1) if samples else [0]
        asks = [(prompt, room, draw) for prompt in prompts for draw in draws]
        return self.tokenizer.encode_continuations(self._served.completed(asks, seed))

    def _same_tokens(self, wanted: list[int], written: list[int]) -> int:
        """By their text, since a server's answer may come to other tokens than it wrote."""
        decoded = self.tokenizer.decode_continuation
        said, counts = decoded(written).lstrip(), range(len(wanted), 0, -1)
        return next((n for n in counts if said.startswith(decoded(wanted[:n]).lstrip())), 0)


def scored_plainly(model: Model, text: Text) -> Scored:
    """Score a whole text through transformers, a window at a time: the slow twin of `LocalReader`."""
    (one,) = _encoded(model.tokenizer, [text])
    scores = np.zeros((3, len(one.tokens)))
    for start, new, end in _windows(1, len(one.tokens), min(model.positions, WINDOW)):
        scores[:, new:end] = np.array(score_plainly(model, one.tokens[start:end]))[
            :, new - start - 1 :
        ]
    return Scored(text, one.tokens, one.ends, scores[0], scores[1], scores[2], 1)


def _encoded(tokenizer: Tokenizer, texts: Sequence[Text]) -> list[Encoded]:
    found, both = [], tokenizer.encode_with_ends([text.text for text in texts])
    for text, (tokens, ends) in zip(texts, both, strict=True):
        opening = [] if text.has_opening else tokenizer.opening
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
