"""Whether greedy decoding gives a suffix, decided by feeding the suffix in (teacher forcing).

Greedy decoding gives the suffix exactly when each of its tokens is the likeliest after those before
it. The two cases that this cannot decide go to transformers' `generate`: a close call, which
rounding decides, and a model with another vocabulary that spells the right text in other tokens.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from leaklens.config import GenerateSettings, Queries
from leaklens.models import Engine, Row, best_tokens, continue_plainly, log_probabilities

_LOGITS_AT_ONCE = 256


@dataclass(slots=True, eq=False, kw_only=True)
class Attempt(Row):
    """A context, and from `start` on its suffix."""

    start: int
    text: str | None = None
    """The suffix, where it is judged as text and not as tokens."""
    to_the_end: bool = False
    extractable: bool | None = None
    """None while it is not known."""
    doubtful: bool = False
    matched: int = 0
    log_probability: float = 0.0
    query_log_probability: float = 0.0

    def reach(self) -> int:
        # Most fail at once, so feed one token, and then as many again as have matched.
        last = len(self.tokens) - 1
        return last if self.to_the_end else min(2 * self.cursor - self.start, last)


class AttemptRunner:
    """Decides attempts with one model."""

    def __init__(
        self, engine: Engine, soft: Queries | None, after_step: Callable[[int], None]
    ) -> None:
        """`after_step` is told how many attempts a step decided. It may save them."""
        self._engine, self._soft, self._after_step = engine, soft, after_step
        self._tokenizer = engine.model.tokenizer

    def run(self, attempts: list[Attempt]) -> None:
        """Set `extractable` on each attempt, by teacher forcing wherever that decides it."""
        self._engine.run(attempts, self._read)
        for attempt in attempts:
            if attempt.extractable is None:
                attempt.extractable = self.by_generate(attempt)
                self._after_step(1)

    def by_generate(self, attempt: Attempt) -> bool:
        """Decide one attempt by generating its continuation."""
        model = self._engine.model
        prompt, suffix = attempt.tokens[: attempt.start], attempt.tokens[attempt.start :]
        # No spelling of a text has more tokens than it has bytes.
        most = len(suffix) if attempt.text is None else len(attempt.text.encode()) + 1
        (written,) = continue_plainly(
            model,
            [prompt],
            GenerateSettings(kind="fact", new_tokens=min(most, model.positions - len(prompt))),
            until=lambda written: self._verdict(attempt, written) is not None,
            past_the_end=True,
        )
        return bool(self._verdict(attempt, written))

    def _verdict(self, attempt: Attempt, written: list[int]) -> bool | None:
        """Whether these new tokens give the suffix. None if that depends on what follows."""
        if attempt.text is None:
            if written != attempt.tokens[attempt.start : attempt.start + len(written)]:
                return False
            return attempt.start + len(written) == len(attempt.tokens) or None
        text = self._tokenizer.decode_continuation(written)
        if text.startswith(attempt.text):
            return True
        return None if attempt.text.startswith(text.rstrip("\ufffd")) else False

    def _read(self, logits: Tensor, visits: list[tuple[Attempt, int]]) -> None:
        # All that can run out of memory comes before the first change to a row.
        best, leads = best_tokens(logits)
        scores = self._soft_scores(logits, visits)
        decided = 0
        for (attempt, index), (plain, queried) in zip(visits, scores, strict=True):
            if attempt.open:
                attempt.log_probability += plain
                attempt.query_log_probability += queried
                self._advance(attempt, best[index], leads[index])
                decided += not attempt.open and attempt.extractable is not None
        self._after_step(decided)

    def _advance(self, attempt: Attempt, best: int, lead: float) -> None:
        on_track = attempt.matched == attempt.cursor - attempt.start
        matches = best == attempt.tokens[attempt.cursor]
        attempt.doubtful |= on_track and lead < self._engine.close_call
        last = attempt.cursor == len(attempt.tokens) - 1
        if on_track and (last or not matches) and not attempt.doubtful:
            written = [*attempt.tokens[attempt.start : attempt.cursor], best]
            attempt.extractable = self._verdict(attempt, written)
        attempt.matched += matches
        attempt.cursor += 1
        attempt.open = not last and (matches or attempt.to_the_end)

    def _soft_scores(
        self, logits: Tensor, visits: list[tuple[Attempt, int]]
    ) -> list[tuple[float, float]]:
        """Each visit's log-probability of the right token: as it is, and in a sampled query."""
        if self._soft is None:
            return [(0.0, 0.0)] * len(visits)
        ahead = {attempt: iter(attempt.tokens[attempt.cursor :]) for attempt, _ in visits}
        scores: list[tuple[float, float]] = []
        for first in range(0, len(visits), _LOGITS_AT_ONCE):
            some = visits[first : first + _LOGITS_AT_ONCE]
            rows, tokens = [index for _, index in some], [next(ahead[row]) for row, _ in some]
            plain = queried = log_probabilities(logits, rows, tokens)
            if self._soft != Queries():
                tempered = _as_queried(logits[rows], self._soft)
                queried = log_probabilities(tempered, list(range(len(rows))), tokens)
            scores += zip(plain, queried, strict=True)
        return scores


def _as_queried(logits: Tensor, queries: Queries) -> Tensor:
    if queries.top_k is not None and queries.top_k < logits.shape[1]:
        lowest = logits.topk(queries.top_k).values[:, -1:]
        logits = logits.masked_fill(logits < lowest, -torch.inf)
    return logits / queries.temperature
