"""An attack's answers, of which the model is asked only those that no earlier table of prompts had."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from leaklens.attacks.base import Attack, Notes
from leaklens.attacks.target import Answers, Target
from leaklens.base import Earlier, content_key
from leaklens.base.storage import GENERATIONS, PROMPTS, TakingOver
from leaklens.config import Decoding, GenerateSettings

log = logging.getLogger(__name__)

_WRONG_ANSWERS = ["shuffled_answer", "decoys"]
_SCORES = ["log_probability", "shuffled_log_probability", "decoy_rank"]
_OF_ONE_JOB = ("asked", "scored_anew", "taken_over", "model_commit", "weights")
# A warning that counts prompts is given anew, for the whole table.
_COUNT = re.compile(r"[\d,]+ of [\d,]+ ")

_Stored = tuple[Earlier, pl.DataFrame, pl.DataFrame]


def answers_with_earlier(
    attack: Attack, target: Target, prompts: pl.DataFrame, earlier: Iterable[Earlier]
) -> tuple[pl.DataFrame, Notes, Notes]:
    """Return what `attack.answers` does, and notes on what was asked and what was taken over."""
    fitted, prompts = attack.fitted(target, prompts)
    stored, settings = list(_asked_alike(attack, target, fitted, earlier)), fitted.settings
    questions = partial(_questions, attack, settings, target.server is not None)
    whole = TakingOver(questions(prompts))
    used = [one for one, rows, said in stored if whole.take(one.name, questions(rows), said)]
    texts = TakingOver(_without_wrong_answers(attack.only(prompts, whole.left)))
    # In a chat, the answers are scored within the reply's own tokens, which are not stored.
    if attack.asks_plainly and not settings.chat and "queries" not in prompts.columns:
        for one, rows, said in stored:
            uncut = rows.join(said.filter(~pl.col("prompt_cut")), on="pair_id", how="semi")
            used += [one] * texts.take(one.name, _without_wrong_answers(uncut), said)
    if not used:
        return *attack.asked(fitted, prompts), {"asked": len(prompts)}

    # A checkpoint counts rows, so it serves only a job that has the same ones left.
    part = content_key(whole.left.to_list(), texts.left.to_list())
    fitted, frames = replace(fitted, output=fitted.place(part)), whole.frames
    notes = {name: it for name, it in used[0].notes.items() if name not in _OF_ONE_JOB}
    if len(texts.left):
        frame, own = attack.asked(fitted, attack.only(prompts, texts.left))
        frames, notes = [*frames, frame], notes | own
    if texts.frames:
        frame, own = _scored_anew(fitted, prompts, pl.concat(texts.frames, how="diagonal_relaxed"))
        frames, notes = [*frames, frame], notes | own
    for warning in (w for one in used for w in one.warnings if not _COUNT.match(w)):
        log.warning(warning)
    work = {"asked": len(texts.left), "scored_anew": texts.sources.total()}
    log.info(f"Asked {len(texts.left):,} of {len(prompts):,} prompts; the others are stored.")
    answers = pl.concat(frames, how="diagonal_relaxed").sort("pair_id")
    return answers, notes, work | {"taken_over": dict(whole.sources + texts.sources)}


def prompts_left(
    attack: Attack, own: Path, earlier: Iterable[Path], settings: GenerateSettings, *, served: bool
) -> int:
    """Count the rows of a table of prompts that none of the earlier tables has."""
    questions = partial(_questions, attack, settings, served)
    left = TakingOver(questions(PROMPTS.read(own)))
    for table in earlier:
        rows = PROMPTS.read(table)
        left.take(table.name, questions(rows), rows.select("pair_id"))
    return len(left.left)


def _questions(
    attack: Attack, settings: GenerateSettings, served: bool, prompts: pl.DataFrame
) -> pl.DataFrame:
    if prompts.is_empty():
        return prompts
    asked = attack.questions(prompts, settings.seed)
    return asked if settings.likelihood and not served else _without_wrong_answers(asked)


def _asked_alike(
    attack: Attack, target: Target, fitted: Target, earlier: Iterable[Earlier]
) -> Iterator[_Stored]:
    """Yield the earlier answers that were given with the same room, each with its prompts."""
    for one in earlier:
        if len(said := GENERATIONS.read(one.output)):
            then, rows = attack.fitted(target, PROMPTS.read(one.table))
            if then.settings == fitted.settings:
                yield one, rows, said


def _without_wrong_answers(prompts: pl.DataFrame) -> pl.DataFrame:
    if "queries" in prompts.columns:
        blank = [pl.lit(None, pl.String).alias(name) for name in _WRONG_ANSWERS]
        queries = pl.col("queries").list.eval(pl.element().struct.with_fields(blank))
        prompts = prompts.with_columns(queries)
    return prompts.drop(_WRONG_ANSWERS, strict=False)


def _scored_anew(target: Target, prompts: pl.DataFrame, texts: pl.DataFrame) -> Answers:
    """Give stored texts the scores of their new shuffled objects and decoys."""
    texts = texts.sort("pair_id")
    briefly = {"new_tokens": 1, "samples": 0, "decoding": Decoding()}
    rows = prompts.join(texts, on="pair_id", how="semi").sort("pair_id")
    scored, notes = target.ask(
        rows, part="scores", settings=target.settings.model_copy(update=briefly)
    )
    return texts.with_columns(scored.select(_SCORES)), notes
