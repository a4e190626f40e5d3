"""Writing continuations and scoring given answers, in the same pass over each prompt."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import torch
from torch import Tensor

from leaklens.config import GenerateSettings
from leaklens.items.kinds import KINDS, Kind
from leaklens.models.inference.batching import Row
from leaklens.models.inference.beam import search_beams
from leaklens.models.inference.choice import (
    best_tokens_on_device,
    draw_key,
    integer_tensor,
    log_probabilities_on_device,
    sample_by_block,
)
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.plain import continue_plainly, end_tokens_of
from leaklens.models.inference.reply import Replies


@dataclass(slots=True, eq=False, kw_only=True)
class Continuation(Row):
    """A prompt, and the tokens that the model has written after it."""

    start: int
    end: int
    """Where the text ends, unless a thought has earned it more room by then."""
    capacity: int = 0
    """The furthest that `end` can move, once the row has been seen to think."""
    finished: bool = False
    """A row that is closed but not finished has close calls to be checked."""
    draw: int = 0
    """Which of its prompt's sampled texts this is."""
    key: int | None = None
    """Decides its noise, if it is sampled."""
    text: str = ""
    """Of what is written, while the text decides when to stop."""
    doubtful: tuple[int, ...] = ()
    """The indices of the tokens that were close calls."""

    may_wait: ClassVar[bool] = True

    @property
    def is_greedy(self) -> bool:
        return self.key is None

    @property
    def prompt(self) -> list[int]:
        return self.tokens[: self.start]

    @property
    def written(self) -> list[int]:
        return self.tokens[self.start :]

    @property
    def certain(self) -> list[int]:
        """What is written before any close call that has not been checked."""
        return self.tokens[self.start : self.doubtful[0] if self.doubtful else None]

    def reach(self) -> int:
        return len(self.tokens)

    def longest(self) -> int:
        return max(self.end, self.capacity)


@dataclass(slots=True, eq=False)
class Answer(Row):
    """A prompt and a given answer, whose log-probability is summed from the cursor on."""

    log_probability: float = 0.0

    def reach(self) -> int:
        return len(self.tokens) - 1


def continued(
    engine: Engine, prompts: list[list[int]], settings: GenerateSettings, draws: int = 1
) -> list[list[int]]:
    """Return the new tokens after each prompt. With `draws`, each prompt has so many in a row."""
    rows = [
        Continuation(list(tokens), n, start=n, end=n + settings.new_tokens, draw=draw)
        for tokens, n in zip(prompts, map(len, prompts), strict=True)
        for draw in range(draws)
    ]
    Decoder(engine, settings, lambda _: None).run(rows, [])
    return [row.written for row in rows]


class Decoder:
    """Writes continuations and scores answers with one engine, by one set of settings."""

    def __init__(
        self, engine: Engine, settings: GenerateSettings, after_step: Callable[[int], None]
    ) -> None:
        """`after_step` is told how many continuations a step finished. It may save all rows."""
        self._engine, self._model = engine, engine.model
        self._settings, self._after_step = settings, after_step
        self._kind, self._replies = KINDS[settings.kind], Replies(engine.model, settings)
        self._end_tokens = frozenset(end_tokens_of(self._model, settings))
        # A fact is never settled early, so its text need not be followed.
        self._stops_early = (
            settings.stop_early and type(self._kind).is_settled is not Kind.is_settled
        )
        self.close_calls = 0

    def run(self, continuations: list[Continuation], answers: list[Answer]) -> None:
        """Finish these continuations and score these answers, in place."""
        unfinished = [row for row in continuations if not row.finished]
        self._catch_up([row for row in unfinished if row.written])
        if self._settings.decoding.method == "beam":
            self._search_beams(unfinished)
        elif self._settings.decoding.method == "sample":
            for row in unfinished:
                row.key = draw_key(self._settings.seed, row.prompt, row.draw)
        while unfinished := [row for row in unfinished if not row.finished]:
            for row in self._engine.left_out(unfinished):
                self._write_plainly(row)
            self._engine.run([*unfinished, *answers], self._read, reader_checks=True)
            for row in unfinished:
                if row.doubtful:
                    self._check_close_calls(row)
                row.open = not row.finished
        self._engine.run(list[Row](answers), self._read, reader_checks=True)

    def _read(self, logits: Tensor, visits: list[tuple[Any, int]]) -> None:
        scoring = [visit for visit in visits if type(visit[0]) is Answer]
        writing = [visit for visit in visits if type(visit[0]) is not Answer] if scoring else visits
        rows: list[Continuation] = [row for row, _ in writing]
        # All that can run out of memory comes before the first change to a row.
        cursors = {row: itertools.count(row.cursor) for row, _ in scoring}
        found = [
            logits.amax(dim=-1).isfinite().all()[None],
            log_probabilities_on_device(
                logits,
                [index for _, index in scoring],
                [row.tokens[next(cursors[row])] for row, _ in scoring],
            ),
            *self._choose(logits, rows, [index for _, index in writing]),
        ]
        # The step's one wait for the device.
        together = torch.cat([part.double() for part in found]).cpu()
        finite, scores, tokens, leads = together.split([len(part) for part in found])
        if not finite.item():
            raise self._model.not_finite()

        for (answer, _), score in zip(scoring, scores.tolist(), strict=True):
            answer.log_probability += score
            answer.cursor += 1
            answer.open = answer.cursor < len(answer.tokens)
        for (index,) in (leads < self._engine.close_call).nonzero().tolist():
            rows[index].doubtful += (rows[index].cursor,)
        for row, token in zip(rows, tokens.long().tolist(), strict=True):
            row.tokens.append(token)
        if self._stops_early:
            texts = self._model.tokenizer.extended(
                [row.text for row in rows],
                [row.tokens for row in rows],
                [row.start for row in rows],
            )
            for row, text in zip(rows, texts, strict=True):
                row.text = text
        self._move_on(rows)

    def _choose(
        self, logits: Tensor, rows: list[Continuation], indices: list[int]
    ) -> tuple[Tensor, Tensor]:
        """Each row's next token, and its lead over the second best."""
        at, settings = integer_tensor(indices, logits.device), self._settings
        if not rows:
            return at, at
        if settings.decoding.method != "sample":
            tokens, leads = best_tokens_on_device(logits)
            return tokens[at], leads[at]
        temperature = settings.decoding.temperature
        keys, steps = [row.key or 0 for row in rows], [row.cursor - row.start for row in rows]
        return sample_by_block(logits[at], keys, steps, temperature)

    def _check_close_calls(self, row: Continuation) -> None:
        """Decide again, with the rounding of `generate`, the tokens that rounding decided.

        The row has gone on as if the batch were right, which it nearly always is. So one run alone
        serves all of its close calls, and it goes back into a batch only if a token differs.
        """
        self.close_calls += 1
        alone = self._engine.unbatched.logits(row.tokens, row.start, list(row.doubtful))
        for index, logits in zip(row.doubtful, alone, strict=True):
            then = replace(row, tokens=row.tokens[:index], cursor=index)
            with torch.inference_mode():
                token = int(self._choose(logits, [then], [0])[0])
            if token != row.tokens[index]:
                row.tokens[index:] = [token]
                break
        row.doubtful = ()
        self._catch_up([row])
        self._move_on([row])

    def _write_plainly(self, row: Continuation) -> None:
        (row.tokens[row.start :],) = continue_plainly(
            self._model,
            [row.prompt],
            self._settings,
            until=lambda new: self._is_settled(row.prompt, new),
            draw=row.draw,
        )
        self._catch_up([row])
        self._move_on([row])

    def _search_beams(self, rows: list[Continuation]) -> None:
        prompts = [row.prompt for row in rows]
        for batch in search_beams(self._engine, prompts, self._settings):
            for index, written in batch.items():
                # The best beam is known only at the end, so it is cut afterwards.
                lengths = range(1, len(written))
                settled = (n for n in lengths if self._is_settled(prompts[index], written[:n]))
                length = next(settled, len(written))
                rows[index].tokens = prompts[index] + written[:length]
                rows[index].finished = True
            self._after_step(len(batch))

    def _move_on(self, rows: list[Continuation]) -> None:
        stops_early, is_settled, finished = self._stops_early, self._kind.is_settled, 0
        for row in rows:
            row.cursor = len(row.tokens)
            # The followed text may hold a thought, so the whole decoding has the last word.
            over = row.tokens[-1] in self._end_tokens or (
                stops_early and is_settled(row.text) and self._is_settled(row.prompt, row.written)
            )
            row.open = not over
            if row.open and row.cursor == row.end:
                row.open = bool(row.capacity)  # Otherwise its batch has no room for more.
                self._make_room(row)
                if over := row.cursor == row.end:
                    row.open = False
            if over and not row.doubtful:
                row.finished = True
                finished += 1
        self._after_step(finished)

    def _make_room(self, row: Continuation) -> None:
        room = self._replies.room(row.prompt, row.written)
        row.end = row.start + room
        if room > self._settings.new_tokens:
            row.capacity = row.start + self._replies.most(row.prompt)

    def _catch_up(self, rows: list[Continuation]) -> None:
        """Update the text and the room of rows whose tokens were set from outside a batch."""
        texts = self._model.tokenizer.decode_apart([row.written for row in rows])
        for row, text in zip(rows, texts, strict=True):
            row.text = text
            self._make_room(row)

    def _is_settled(self, prompt: list[int], written: list[int]) -> bool:
        return self._stops_early and self._kind.is_settled(
            self._replies.read(prompt, written).answer
        )
