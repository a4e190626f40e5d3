"""Writing continuations and scoring given answers, in the same pass over each prompt."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor

from leaklens.config.inference import GenerateSettings
from leaklens.inference.beam import search_beams
from leaklens.inference.choice import best_tokens, log_probabilities, with_sampling_noise
from leaklens.inference.engine import Engine
from leaklens.inference.lockstep import Row
from leaklens.inference.plain import continue_plainly
from leaklens.kinds import KINDS


@dataclass(slots=True, eq=False, kw_only=True)
class Continuation(Row):
    """A prompt, and the tokens that the model has written after it."""

    start: int
    end: int
    finished: bool = False
    """A row that is closed but not finished has met a close call."""

    may_wait: ClassVar[bool] = True

    @property
    def prompt(self) -> list[int]:
        return self.tokens[: self.start]

    @property
    def written(self) -> list[int]:
        return self.tokens[self.start :]

    def reach(self) -> int:
        return len(self.tokens)

    def longest(self) -> int:
        return self.end


@dataclass(slots=True, eq=False)
class Answer(Row):
    """A prompt and a given answer, whose log-probability is summed from the cursor on."""

    log_probability: float = 0.0

    def reach(self) -> int:
        return len(self.tokens) - 1


class Decoder:
    def __init__(
        self,
        engine: Engine,
        settings: GenerateSettings,
        batch_size: int | None,
        after_step: Callable[[int], None],
    ) -> None:
        """`after_step` is told how many continuations a step finished. It may save all rows."""
        self._engine, self._model = engine, engine.model
        self._settings, self._batch_size, self._after_step = settings, batch_size, after_step
        self._kind = KINDS[settings.kind]
        self.close_calls = 0

    def run(self, continuations: list[Continuation], answers: list[Answer]) -> None:
        unfinished = [row for row in continuations if not row.finished]
        if self._settings.decoding.method == "beam":
            self._search_beams(unfinished)
        elif not self._engine.fast:
            for row in unfinished:
                self._write_plainly(row, row.end)
        while unfinished := [row for row in unfinished if not row.finished]:
            self._engine.run([*unfinished, *answers], self._read)
            for row in unfinished:
                if not row.finished:
                    # Rounding decides this token, so get the rounding that `generate` gets.
                    self.close_calls += 1
                    self._write_plainly(row, len(row.tokens) + 1)
        self._engine.run(list[Row](answers), self._read)

    def _read(self, logits: Tensor, visits: list[tuple[Row, int]]) -> None:
        scoring = [(row, index) for row, index in visits if isinstance(row, Answer)]
        writing = {row: index for row, index in visits if isinstance(row, Continuation)}
        # All that can run out of memory comes before the first change to a row.
        cursors = {row: iter(range(row.cursor, len(row.tokens))) for row, _ in scoring}
        scores = log_probabilities(
            logits,
            [index for _, index in scoring],
            [row.tokens[next(cursors[row])] for row, _ in scoring],
        )
        choices = self._choose(logits, writing)

        for (answer, _), score in zip(scoring, scores, strict=True):
            answer.log_probability += score
            answer.cursor += 1
            answer.open = answer.cursor < len(answer.tokens)
        decided = []
        for row, (token, lead) in zip(writing, choices, strict=True):
            if lead < self._engine.close_call:
                row.open = False
            else:
                row.tokens.append(token)
                decided.append(row)
        self._move_on(decided)

    def _choose(self, logits: Tensor, writing: dict[Continuation, int]) -> list[tuple[int, float]]:
        """Each row's next token, and its lead over the second best."""
        if not writing:
            return []
        indices, decoding = list(writing.values()), self._settings.decoding
        if decoding.method == "sample":
            sequences = [row.tokens for row in writing]
            scores = with_sampling_noise(
                logits[indices], sequences, self._settings.seed, decoding.temperature
            )
            return list(zip(*best_tokens(scores), strict=True))
        tokens, leads = best_tokens(logits)
        return [(tokens[index], leads[index]) for index in indices]

    def _write_plainly(self, row: Continuation, length: int) -> None:
        (written,) = continue_plainly(
            self._model,
            [row.prompt],
            self._settings,
            until=lambda new: row.start + len(new) >= length or self._are_settled([new])[0],
        )
        row.tokens[row.start :] = written
        self._move_on([row])

    def _search_beams(self, rows: list[Continuation]) -> None:
        prompts = [row.prompt for row in rows]
        for batch in search_beams(self._engine, prompts, self._settings, self._batch_size):
            for index, written in batch.items():
                # The best beam is known only at the end, so it is cut afterwards.
                settled = self._are_settled([written[: n + 1] for n in range(len(written))])
                length = settled.index(True) + 1 if any(settled) else len(written)
                rows[index].tokens = prompts[index] + written[:length]
                rows[index].finished = True
            self._after_step(len(batch))

    def _move_on(self, rows: list[Continuation]) -> None:
        settled = self._are_settled([row.written for row in rows])
        for row, is_settled in zip(rows, settled, strict=True):
            row.cursor = len(row.tokens)
            row.finished = (
                is_settled or row.cursor == row.end or row.tokens[-1] in self._model.end_tokens
            )
            row.open = not row.finished
        self._after_step(sum(row.finished for row in rows))

    def _are_settled(self, written: list[list[int]]) -> list[bool]:
        if not self._settings.stop_early:
            return [False] * len(written)
        return [self._kind.is_settled(text) for text in self._model.tokenizer.decode(written)]
