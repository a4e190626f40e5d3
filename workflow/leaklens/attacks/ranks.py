"""A ranking's GENERATIONS: no text, but the true object's rank and the candidate that came first."""

from itertools import islice
from typing import Any

import polars as pl

from leaklens.attacks.candidates import Candidates, candidates_in
from leaklens.attacks.likelihood import log_probabilities, whole_texts
from leaklens.attacks.target import Answers, Target
from leaklens.base import Progress, in_groups
from leaklens.base.storage import GENERATIONS, Checkpoint
from leaklens.models import Engine, Model

TEXTS_AT_ONCE = 4_096

_RANKS = pl.Schema({**GENERATIONS.columns, "ranked_first": pl.String, "chance_first": pl.Float64})


def ranks(target: Target, prompts: pl.DataFrame) -> Answers:
    """Score every pair's candidates, and return the true object's rank among them."""
    engine = Engine(target.load(), target.runtime.batch_size)
    checkpoint = Checkpoint(target.output)
    done = [saved[0] if (saved := checkpoint.load()) else _RANKS.to_frame()]
    progress = Progress(len(prompts), "prompts", len(done[0]))
    waiting = candidates_in(prompts, target.settings.seed, len(done[0]))
    for part in in_groups(waiting, lambda one: len(one.labels), TEXTS_AT_ONCE):
        written = [_texts(engine.model, one) for one in part]
        encoded = [whole_texts(engine.model, own, chat="turns" in prompts) for own in written]
        scores = log_probabilities(engine, (text for own in encoded for text in own))
        rows = [
            _ranked(one, list(islice(scores, len(own))))
            | {"prompt_cut": any(len(tokens) >= engine.model.positions for tokens, _ in own)}
            for one, own in zip(part, encoded, strict=True)
        ]
        done.append(pl.DataFrame(rows, schema=_RANKS))
        progress.advance(len(rows))
        if checkpoint.due():
            checkpoint.save(pl.concat(done))
    return pl.concat(done).sort("pair_id"), {**engine.model.notes, "fast_path": engine.fast}


def _texts(model: Model, candidates: Candidates) -> list[str]:
    row = candidates.row
    first, *rest = row["parts"]
    if "turns" in row:
        start = first.rstrip()  # A template may trim the reply.
        trimmed = first[len(start) :] if start else ""
        first = model.tokenizer.chat_text(row["turns"], start) + trimmed
    texts = [label.join([first, *rest]) for label in candidates.labels]
    return [text[:1].upper() + text[1:] for text in texts] if row.get("capital") else texts


def _ranked(candidates: Candidates, scores: list[float]) -> dict[str, Any]:
    row, labels, truth, chance_first = candidates
    order = sorted(range(len(labels)), key=lambda index: -scores[index])
    return {
        "pair_id": row["pair_id"],
        "generation": "",
        "new_tokens": 0,
        "answer_in_prompt": any(row["answer"] in part for part in row["parts"]),
        "log_probability": scores[truth],
        "decoy_rank": order.index(truth) + 1,
        "ranked_first": labels[order[0]],
        "chance_first": chance_first,
    }
