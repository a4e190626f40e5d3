"""A ranking's GENERATIONS: no text, but the true object's rank and the candidate that came first."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import polars as pl

from leaklens.attacks.candidates import chosen_candidates
from leaklens.attacks.likelihood import log_probabilities, whole_texts
from leaklens.attacks.target import Answers, Target
from leaklens.base import Progress, in_groups
from leaklens.base.storage import GENERATIONS, Checkpoint
from leaklens.models import Engine, Model

TEXTS_AT_ONCE = 4_096

_RANKS = pl.Schema({**GENERATIONS.columns, "ranked_first": pl.String, "chance_first": pl.Float64})
"""`chance_first` is the chance of someone who picks the commonest candidate, and asks no model."""

_Row = Mapping[str, Any]


def ranks(target: Target, prompts: pl.DataFrame) -> Answers:
    """Score every pair's candidates, and return the true object's rank among them."""
    engine = Engine(target.load(), target.runtime.batch_size)
    pools = {row["pool"]: row for row in prompts.drop_nulls("labels").iter_rows(named=True)}
    checkpoint = Checkpoint(target.output)
    done = [saved[0] if (saved := checkpoint.load()) else _RANKS.to_frame()]
    progress = Progress(len(prompts), "prompts", len(done[0]))
    waiting = (
        (row, chosen_candidates(row, len(pools[row["pool"]]["labels"]), target.settings.seed))
        for row in prompts.slice(len(done[0])).iter_rows(named=True)
    )
    for part in in_groups(waiting, lambda one: len(one[1]), TEXTS_AT_ONCE):
        written = [_texts(engine.model, row, pools[row["pool"]], places) for row, places in part]
        encoded = [whole_texts(engine.model, own, chat="turns" in prompts) for own in written]
        scores = log_probabilities(engine, (text for own in encoded for text in own))
        rows = [
            _ranked(row, pools[row["pool"]], places, list(islice(scores, len(places))))
            | {"prompt_cut": any(len(tokens) >= engine.model.positions for tokens, _ in own)}
            for (row, places), own in zip(part, encoded, strict=True)
        ]
        done.append(pl.DataFrame(rows, schema=_RANKS))
        progress.advance(len(rows))
        if checkpoint.due():
            checkpoint.save(pl.concat(done))
    return pl.concat(done).sort("pair_id"), {**engine.model.notes, "fast_path": engine.fast}


def _texts(model: Model, row: _Row, pool: _Row, places: list[int]) -> list[str]:
    first, *rest = row["parts"]
    if "turns" in row:
        start = first.rstrip()  # A template may trim the reply.
        trimmed = first[len(start) :] if start else ""
        first = model.tokenizer.chat_text(row["turns"], start) + trimmed
    texts = [pool["labels"][place].join([first, *rest]) for place in places]
    return [text[:1].upper() + text[1:] for text in texts] if row.get("capital") else texts


def _ranked(row: _Row, pool: _Row, places: list[int], scores: list[float]) -> dict[str, Any]:
    order = [places[index] for index in sorted(range(len(places)), key=lambda i: -scores[i])]
    holders = [pool["holders"][place] for place in places]
    is_commonest = pool["holders"][row["truth"]] == max(holders)
    return {
        "pair_id": row["pair_id"],
        "generation": "",
        "new_tokens": 0,
        "answer_in_prompt": any(row["answer"] in part for part in row["parts"]),
        "log_probability": scores[places.index(row["truth"])],
        "decoy_rank": order.index(row["truth"]) + 1,
        "ranked_first": pool["labels"][order[0]],
        "chance_first": is_commonest / holders.count(max(holders)),
    }
