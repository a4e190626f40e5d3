"""One model's verdict on every sequence, at every context length."""

import logging
from typing import Any

import polars as pl
from tokenizers import Tokenizer

from leaklens.base import InputError, Progress
from leaklens.base.storage import Checkpoint
from leaklens.config import ExtractSettings
from leaklens.models import Engine, Model
from leaklens.studies.memorization.attempts import Attempt, AttemptRunner
from leaklens.studies.memorization.schemas import VERDICTS
from leaklens.studies.memorization.tokenizer import split_text

log = logging.getLogger(__name__)

SEQUENCES_AT_ONCE = 10_000
_KEY = ["sequence_id", "context_tokens"]
_SCHEMA = pl.Schema(VERDICTS.columns)


def extract(
    engine: Engine,
    sequences: pl.DataFrame,
    ruler: Tokenizer,
    settings: ExtractSettings,
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Judge a SEQUENCES frame. Return its VERDICTS, and notes on how they were made.

    It has no row where a sequence is too short for a context length, or too long for the model.
    """
    model = engine.model
    as_text = _is_foreign(ruler, model)
    wanted = _wanted(sequences, settings)
    saved = checkpoint.load() if checkpoint else None
    done = [saved[0] if saved else _SCHEMA.to_frame()]
    if saved:
        log.info(f"Resuming from a checkpoint with {done[0].height:,} verdicts.")
    total, resumed = (sum(frame["context_tokens"]) for frame in (wanted, done[0]))
    progress = Progress(total, "tokens of context", done=resumed)
    attempts: dict[tuple[int, int], Attempt] = {}

    def after_step(decided: int) -> None:
        progress.advance(decided * length)
        if checkpoint and checkpoint.due():
            checkpoint.save(pl.concat([*done, _verdicts(attempts)]))

    judge = AttemptRunner(engine, settings.soft, after_step)
    waiting = wanted.join(done[0], on=_KEY, how="anti", maintain_order="left")
    for (length,), same_length in waiting.group_by("context_tokens", maintain_order=True):
        for part in same_length.iter_slices(SEQUENCES_AT_ONCE):
            chosen = part.join(sequences, on="sequence_id", maintain_order="left")
            attempts = _attempts(model, chosen, ruler if as_text else None, length, settings)
            progress.advance((part.height - len(attempts)) * length)
            judge.run(list(attempts.values()))
            done.append(_verdicts(attempts))

    verdicts = pl.concat(done).sort(_KEY)
    unfit = wanted.height - verdicts.height
    _report_unfit(model, unfit, wanted.height)
    notes = {"judged_as_text": as_text, "beyond_positions": unfit, "fast_path": engine.fast}
    return verdicts, {**model.notes, **notes}


def extract_plainly(
    model: Model, rows: pl.DataFrame, ruler: Tokenizer, settings: ExtractSettings
) -> list[bool | None]:
    """Judge each row by `generate` alone: the slow twin of `extract`.

    A row has `tokens` and `context_tokens`. Its verdict is None if it does not fit the model.
    """
    judge, verdicts = AttemptRunner(Engine(model, 1), None, lambda _: None), list[bool | None]()
    foreign = ruler if _is_foreign(ruler, model) else None
    for row in rows.iter_slices(1):
        attempts = _attempts(model, row, foreign, row["context_tokens"].item(), settings)
        verdicts.append(next(map(judge.by_generate, attempts.values()), None))
    return verdicts


def _is_foreign(tokenizer: Tokenizer, model: Model) -> bool:
    return not tokenizer.get_vocab().items() <= model.tokenizer.vocabulary.items()


def _wanted(sequences: pl.DataFrame, settings: ExtractSettings) -> pl.DataFrame:
    """Each sequence with each context length that it is long enough for."""
    parts, too_short = [], {}
    for length in settings.context_tokens:
        fits = sequences.filter(pl.col("tokens").list.len() >= length + settings.suffix_tokens)
        parts.append(fits.select("sequence_id", context_tokens=pl.lit(length, pl.Int32)))
        too_short[length] = sequences.height - fits.height
    if (wanted := pl.concat(parts)).is_empty():
        longest = sequences.select(pl.col("tokens").list.len().max()).item()
        raise InputError(
            f"memorization: the longest sequence has {longest} tokens, too few for "
            f"{settings.context_tokens[0]} of context and {settings.suffix_tokens} of suffix. "
            "Lower `context_tokens` or `suffix_tokens`."
        )
    if any(too_short.values()):
        listed = ", ".join(f"{n:,} at {length}" for length, n in too_short.items() if n)
        log.warning(
            f"Of {sequences.height:,} sequences, some are too short for a context length and are "
            f"left out there: {listed} tokens."
        )
    return wanted


def _attempts(
    model: Model,
    sequences: pl.DataFrame,
    foreign_tokenizer: Tokenizer | None,
    length: int,
    settings: ExtractSettings,
) -> dict[tuple[int, int], Attempt]:
    tails = sequences["tokens"].list.tail(length + settings.suffix_tokens).to_list()
    contexts, suffixes = [t[:length] for t in tails], [t[length:] for t in tails]
    texts: list[str | None] = [None] * len(tails)
    if foreign_tokenizer is not None:
        halves = [split_text(foreign_tokenizer, t[:length], t[length:]) for t in tails]
        contexts = model.tokenizer.encode([context for context, _ in halves])
        suffixes = model.tokenizer.encode_continuations([suffix for _, suffix in halves])
        texts = [suffix for _, suffix in halves]
    attempts = {}
    for sequence_id, context, suffix, text in zip(
        sequences["sequence_id"], contexts, suffixes, texts, strict=True
    ):
        prompt, cut = model.tokenizer.prompt(context, model.positions - len(suffix))
        if suffix and not cut:
            attempts[sequence_id, length] = Attempt(
                prompt + suffix,
                len(prompt),
                start=len(prompt),
                text=text,
                to_the_end=settings.soft is not None,
            )
    return attempts


def _verdicts(attempts: dict[tuple[int, int], Attempt]) -> pl.DataFrame:
    def soft(attempt: Attempt) -> tuple[float | None, ...]:
        if not attempt.to_the_end:
            return None, None, None
        matched_share = attempt.matched / (len(attempt.tokens) - attempt.start)
        return matched_share, attempt.log_probability, attempt.query_log_probability

    rows = [
        (*key, attempt.extractable, *soft(attempt))
        for key, attempt in attempts.items()
        if not attempt.open and attempt.extractable is not None
    ]
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def _report_unfit(model: Model, unfit: int, wanted: int) -> None:
    problem = f"do not fit the {model.positions:,} positions of the model in {model.folder}"
    if unfit == wanted:
        raise InputError(
            f"memorization: the sequences {problem}. Lower `context_tokens` or `suffix_tokens`."
        )
    if unfit:
        log.warning(f"{unfit:,} of {wanted:,} contexts with their suffixes {problem}; left out.")
