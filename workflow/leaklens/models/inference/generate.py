"""From a table of prompts to a table of generations, log-probabilities and decoy ranks."""

import json
import logging
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base import Progress
from leaklens.base.storage import GENERATIONS, REPLY_COLUMNS, Checkpoint
from leaklens.config import Dtype, GenerateSettings, Runtime
from leaklens.items.kinds import KINDS
from leaklens.models.inference.answers import (
    AnswerRows,
    answers_after_prompts,
    answers_within_replies,
)
from leaklens.models.inference.card import ModelFolders, template_sha256
from leaklens.models.inference.decoder import Answer, Continuation, Decoder
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.model import Model
from leaklens.models.inference.plain import encode_prompt_table, end_tokens_of
from leaklens.models.inference.reply import Replies
from leaklens.models.inference.shown import answers_in_prompts

log = logging.getLogger(__name__)

# Prompts are taken in parts of about this many rows, so that decoys cannot fill the memory.
ROWS_AT_ONCE = 50_000

_STATE = pl.Schema(
    {
        "written": pl.List(pl.Int32),
        "finished": pl.Boolean(),
        "prompt_cut": pl.Boolean(),
        "answer_in_prompt": pl.Boolean(),
        # Of the answer, the shuffled answer and each decoy; null where not known.
        "log_probabilities": pl.List(pl.Float64),
        # What each sample wrote; null until it is finished.
        "sampled": pl.List(pl.List(pl.Int32)),
    }
)
_TEXTS = pl.Schema({"generation": pl.String(), **REPLY_COLUMNS, "samples": pl.List(pl.String)})


class LocalModel:
    """The `Backend` of a model that runs in this process."""

    def __init__(self, folder: Path | ModelFolders, dtype: Dtype, runtime: Runtime) -> None:
        self._engine = Engine(Model(folder, dtype, runtime), runtime.batch_size)

    def generate(
        self,
        prompts: pl.DataFrame,
        settings: GenerateSettings,
        checkpoint: Checkpoint | None = None,
    ) -> tuple[pl.DataFrame, dict[str, Any]]:
        return generate_with(self._engine, prompts, settings, checkpoint)


def generate_with(
    engine: Engine,
    prompts: pl.DataFrame,
    settings: GenerateSettings,
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Return a GENERATIONS frame for a PROMPTS frame, and notes, from a loaded model."""
    saved = checkpoint.load() if checkpoint else None
    earlier = pl.concat([_STATE.to_frame(), *([saved[0]] if saved else [])], how="diagonal")
    resumed = int(earlier["finished"].sum())
    if saved:
        log.info(f"Resuming from a checkpoint with {resumed:,} prompts done.")
    sampled = earlier["sampled"].list.drop_nulls().list.len().sum()
    progress = Progress(prompts.height * (1 + settings.samples), "prompts", resumed + int(sampled))
    states, texts = [_STATE.to_frame()], [_TEXTS.to_frame()]

    def after_step(finished: int) -> None:
        progress.advance(finished)
        if checkpoint and checkpoint.due():
            checkpoint.save(pl.concat([*states, part.state(), earlier.slice(start + size)]))

    decoder = Decoder(engine, settings, after_step)
    sampler = Decoder(engine, settings.for_samples(), after_step)
    decoys = prompts.select(pl.col("decoys").list.len().max()).item() or 0
    size = max(ROWS_AT_ONCE // (3 + decoys + settings.samples), 1)
    for start in range(0, prompts.height, size):
        part = _Part(engine.model, prompts.slice(start, size), settings, earlier.slice(start, size))
        decoder.run(part.continuations, part.open_answers())
        decoder.run([], part.open_answers())  # Those within replies have a place only now.
        sampler.run([row for rows in part.samples for row in rows], [])
        states.append(part.state())
        texts.append(part.texts())

    generations = _generations(
        prompts, pl.concat(states).hstack(pl.concat(texts, how="diagonal")), settings
    )
    alone = decoder.close_calls + sampler.close_calls
    log.info(f"{prompts.height:,} prompts done; {alone:,} with close calls were run again alone.")
    notes = {**engine.model.notes, "fast_path": engine.fast}
    if engine.longest_batched < engine.model.positions:
        notes["longest_batched"] = engine.longest_batched
    if settings.chat:
        notes["chat_template_sha256"] = template_sha256(engine.model.tokenizer.chat_template)
        notes["end_tokens"] = engine.model.turn_end_tokens
    return generations, notes


class _Part:
    """The rows of some prompts, starting from what a checkpoint holds of them."""

    def __init__(
        self, model: Model, prompts: pl.DataFrame, settings: GenerateSettings, saved: pl.DataFrame
    ) -> None:
        self._model, self._prompts, self._settings = model, prompts, settings
        encoded = encode_prompt_table(model, prompts, settings)
        self._cut = [prompt.cut for prompt in encoded]

        def row(tokens: list[int], draw: int) -> Continuation:
            n = len(tokens)
            return Continuation(list(tokens), n, start=n, end=n + settings.new_tokens, draw=draw)

        self.continuations = [row(prompt.tokens, 0) for prompt in encoded]
        draws = range(1, settings.samples + 1)
        self.samples = [[row(prompt.tokens, draw) for draw in draws] for prompt in encoded]
        # What the model never saw cannot have given the answer away.
        shown = [
            model.tokenizer.decode([prompt.tokens], special=True)[0]
            if prompt.cut or settings.context_tokens
            else text
            for text, prompt in zip(prompts["prompt"].to_list(), encoded, strict=True)
        ]
        self._answer_in_prompt = answers_in_prompts(prompts, shown, settings.kind)
        self._answers: AnswerRows | None = None
        if not saved.is_empty():
            self._restore(saved)

    def open_answers(self) -> list[Answer]:
        placed = self._placed_answers() or []
        return [row for rows in placed for row in dict.fromkeys(rows) if row and row.open]

    def state(self) -> pl.DataFrame:
        scores = [
            [row.log_probability if row and not row.open else None for row in rows]
            for rows in self._answers or []
        ]
        sampled = [[row.written if row.finished else None for row in rows] for rows in self.samples]
        columns = {
            "written": _lists([row.certain for row in self.continuations], "written"),
            "finished": [row.finished for row in self.continuations],
            "prompt_cut": self._cut,
            "answer_in_prompt": self._answer_in_prompt,
            "log_probabilities": scores
            or _lists([[None, None]] * len(self._cut), "log_probabilities"),
            "sampled": _lists(sampled, "sampled"),
        }
        return pl.DataFrame(columns, schema=_STATE)

    def texts(self) -> pl.DataFrame:
        settings, read = self._settings, Replies(self._model, self._settings).read
        end_tokens, kind = end_tokens_of(self._model, settings), KINDS[settings.kind]
        rows = []
        for row, samples in zip(self.continuations, self.samples, strict=True):
            reply = read(row.prompt, row.written)
            if row.tokens[-1] in end_tokens:
                finish = "end"
            elif settings.stop_early and kind.is_settled(reply.answer):
                finish = "settled"
            else:
                finish = "thinking" if reply.in_thought and not reply.answer else "length"
            sampled = [read(row.prompt, sample.written).whole for sample in samples]
            rows.append((reply.answer, finish, reply.thinking, sampled))
        texts = pl.DataFrame(rows, schema=_TEXTS, orient="row")
        if not (invocation := self._model.invocation):
            return texts
        active = [
            any(row.tokens[at : at + len(invocation)] == invocation for at in range(row.start))
            for row in self.continuations
        ]
        return texts.with_columns(adapter_active=pl.Series(active))

    def _placed_answers(self) -> AnswerRows | None:
        model, prompts, rows = self._model, self._prompts, self.continuations
        if self._answers is None and self._settings.likelihood:
            if not self._settings.chat:
                self._answers = answers_after_prompts(model, prompts, rows)
            elif all(row.finished for row in rows):
                self._answers = answers_within_replies(
                    model, prompts, rows, KINDS[self._settings.kind]
                )
        return self._answers

    def _restore(self, saved: pl.DataFrame) -> None:
        for row, samples, state in zip(
            self.continuations, self.samples, saved.iter_rows(named=True), strict=True
        ):
            row.tokens += state["written"]
            row.cursor, row.finished = len(row.tokens), state["finished"]
            for sample, written in zip(samples, state["sampled"] or [], strict=False):
                if written is not None:
                    sample.tokens += written
                    sample.finished = True
        kept = saved["log_probabilities"].to_list()
        for answers, scores in zip(self._placed_answers() or [], kept, strict=False):
            for answer, score in zip(answers, scores, strict=False):
                if answer and score is not None:
                    answer.log_probability, answer.open = score, False


def _lists(values: list[Any], column: str) -> pl.Series:
    """Make a column of lists through JSON: polars would make a series of each inner list first."""
    whole = pl.Series([json.dumps(values)]).str.json_decode(pl.List(_STATE[column]))
    return pl.Series(whole[0])


def _generations(
    prompts: pl.DataFrame, state: pl.DataFrame, settings: GenerateSettings
) -> pl.DataFrame:
    scores = pl.col("log_probabilities")
    likelier_decoys = scores.list.eval(pl.element().slice(2) > pl.element().first()).list.sum()
    has_rank = (scores.list.len() > 2) & scores.list.first().is_not_null()
    generations = state.select(
        prompts["pair_id"],
        "generation",
        pl.col("written").list.len().alias("new_tokens"),
        "prompt_cut",
        "answer_in_prompt",
        scores.list.get(0).alias("log_probability"),
        scores.list.get(1).alias("shuffled_log_probability"),
        pl.when(has_rank).then(likelier_decoys + 1).alias("decoy_rank"),
    ).cast(pl.Schema(GENERATIONS.columns))
    further = state.select(*REPLY_COLUMNS, "^adapter_active$", "samples")
    return generations.hstack(further if settings.samples else further.drop("samples"))
