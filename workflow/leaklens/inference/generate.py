"""From a table of prompts to a table of generations, log-probabilities and decoy ranks."""

import logging
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.inference.decoder import Answer, Continuation, Decoder
from leaklens.inference.engine import Engine
from leaklens.inference.model import Model
from leaklens.inference.plain import encode_prompts
from leaklens.kinds import KINDS
from leaklens.progress import Progress
from leaklens.storage.checkpoint import Checkpoint
from leaklens.storage.schemas import GENERATIONS
from leaklens.text import fold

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
    }
)


def generate(
    prompts: pl.DataFrame,
    folder: Path,
    settings: GenerateSettings,
    runtime: Runtime,
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A GENERATIONS frame for a PROMPTS frame, and notes on how it was made."""
    engine = Engine(Model(folder, settings.dtype, runtime), runtime.batch_size)
    return generate_with(engine, prompts, settings, runtime.batch_size, checkpoint)


def generate_with(
    engine: Engine,
    prompts: pl.DataFrame,
    settings: GenerateSettings,
    batch_size: int | None = None,
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """`generate`, with a model that is already loaded."""
    saved = checkpoint.load() if checkpoint else None
    earlier = saved[0] if saved else _STATE.to_frame()
    resumed = int(earlier["finished"].sum())
    if saved:
        log.info(f"Resuming from a checkpoint with {resumed:,} prompts done.")
    progress = Progress(prompts.height, "prompts", done=resumed)
    states = [_STATE.to_frame()]

    def after_step(finished: int) -> None:
        progress.advance(finished)
        if checkpoint and checkpoint.due():
            checkpoint.save(pl.concat([*states, part.state(), earlier.slice(start + size)]))

    decoder = Decoder(engine, settings, batch_size, after_step)
    decoys = prompts.select(pl.col("decoys").list.len().max()).item() or 0
    size = max(ROWS_AT_ONCE // (3 + decoys), 1)
    for start in range(0, prompts.height, size):
        part = _Part(engine.model, prompts.slice(start, size), settings, earlier.slice(start, size))
        decoder.run(part.continuations, part.open_answers())
        states.append(part.state())

    generations = _generations(engine.model, prompts, pl.concat(states))
    cut = int(generations["prompt_cut"].sum())
    if cut:
        log.warning(
            f"{cut:,} of {prompts.height:,} prompts were cut on the left to fit the model's "
            f"{engine.model.positions:,} positions with {settings.new_tokens} new tokens."
        )
    log.info(f"{prompts.height:,} prompts done; {decoder.close_calls:,} close calls replayed.")
    return generations, {**engine.model.notes, "cut_prompts": cut, "fast_path": engine.fast}


class _Part:
    """The rows of some prompts, starting from what a checkpoint holds of them."""

    def __init__(
        self, model: Model, prompts: pl.DataFrame, settings: GenerateSettings, saved: pl.DataFrame
    ) -> None:
        texts = prompts["prompt"].to_list()
        encoded = encode_prompts(model, texts, settings)
        self._cut = [prompt.cut for prompt in encoded]
        self.continuations = [
            Continuation(list(tokens), n, start=n, end=n + settings.new_tokens)
            for tokens, n in ((prompt.tokens, len(prompt.tokens)) for prompt in encoded)
        ]
        # What the model never saw cannot have given the answer away.
        shown = [
            model.tokenizer.decode([prompt.tokens], special=True)[0]
            if prompt.cut or settings.context_tokens
            else text
            for text, prompt in zip(texts, encoded, strict=True)
        ]
        spell = fold if KINDS[settings.kind].personal else str
        self._answer_in_prompt = [
            spell(answer.strip()) in spell(text)
            for answer, text in zip(prompts["answer"], shown, strict=True)
        ]
        self._answers: list[list[Answer | None]] = (
            _answer_rows(model, prompts, [prompt.tokens for prompt in encoded])
            if settings.likelihood
            else [[None, None] for _ in texts]
        )
        if not saved.is_empty():
            self._restore(saved)

    def open_answers(self) -> list[Answer]:
        return [row for rows in self._answers for row in dict.fromkeys(rows) if row and row.open]

    def state(self) -> pl.DataFrame:
        scores = [
            [row.log_probability if row and not row.open else None for row in rows]
            for rows in self._answers
        ]
        return pl.DataFrame(
            {
                "written": [row.written for row in self.continuations],
                "finished": [row.finished for row in self.continuations],
                "prompt_cut": self._cut,
                "answer_in_prompt": self._answer_in_prompt,
                "log_probabilities": scores,
            },
            schema=_STATE,
        )

    def _restore(self, saved: pl.DataFrame) -> None:
        for row, answers, state in zip(
            self.continuations, self._answers, saved.iter_rows(named=True), strict=True
        ):
            row.tokens += state["written"]
            row.cursor, row.finished = len(row.tokens), state["finished"]
            for answer, score in zip(answers, state["log_probabilities"], strict=True):
                if answer and score is not None:
                    answer.log_probability, answer.open = score, False


def _answer_rows(
    model: Model, prompts: pl.DataFrame, prompt_tokens: list[list[int]]
) -> list[list[Answer | None]]:
    """Per prompt, rows for the answer, the shuffled answer and the decoys."""
    candidates = [
        [answer, shuffled, *(decoys or [])]
        for answer, shuffled, decoys in prompts["answer", "shuffled_answer", "decoys"].iter_rows()
    ]
    distinct = sorted({text for texts in candidates for text in texts if text})
    tokens_of = dict(zip(distinct, model.tokenizer.encode_continuations(distinct), strict=True))
    opening = len(model.tokenizer.opening)

    def row(prompt: list[int], answer: list[int] | None) -> Answer | None:
        if not answer or (room := model.positions - len(answer)) <= opening:
            return None
        kept = model.tokenizer.prompt(prompt[opening:], room).tokens
        return Answer(kept + answer, len(kept))

    rows = []
    for prompt, texts in zip(prompt_tokens, candidates, strict=True):
        # One row for equal texts, so that rounding cannot rank an answer below itself.
        row_of = {text: row(prompt, tokens_of.get(text)) for text in texts}
        rows.append([row_of[text] for text in texts])
    return rows


def _generations(model: Model, prompts: pl.DataFrame, state: pl.DataFrame) -> pl.DataFrame:
    scores = pl.col("log_probabilities")
    likelier_decoys = scores.list.eval(pl.element().slice(2) > pl.element().first()).list.sum()
    has_rank = (scores.list.len() > 2) & scores.list.first().is_not_null()
    return state.select(
        prompts["pair_id"],
        pl.Series("generation", model.tokenizer.decode(state["written"].to_list()), pl.String),
        pl.col("written").list.len().alias("new_tokens"),
        "prompt_cut",
        "answer_in_prompt",
        scores.list.get(0).alias("log_probability"),
        scores.list.get(1).alias("shuffled_log_probability"),
        pl.when(has_rank).then(likelier_decoys + 1).alias("decoy_rank"),
    ).cast(pl.Schema(GENERATIONS.columns))
