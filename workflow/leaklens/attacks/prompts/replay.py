"""For replay prompts: a conversation of the corpus, up to the reply that holds a pair's object."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.settings import seeded_rank
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.schemas import CONTEXTS
from leaklens.config.inference import ReplaySettings
from leaklens.corpus.batch import Batch
from leaklens.corpus.conversations import Turn, as_messages
from leaklens.corpus.passes import pass_over_batches
from leaklens.corpus.shard import Shard
from leaklens.counting.finder import Finder
from leaklens.items.kinds import KINDS
from leaklens.items.kinds.matching import Matching

HASH_BITS = 61

Best = dict[int, tuple[int, str]]
"""A rank and a text, by the pair's row."""


def find_replays(
    path: Path, pairs: pl.DataFrame, settings: ReplaySettings, checkpoint: Checkpoint | None = None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A CONTEXTS frame whose texts are the turns in JSON, and the shard's notes.

    A conversation ranks first if no earlier turn gives the object away, then if it mentions the
    subject, and then by a seeded hash.
    """
    finder = Finder(pairs, Matching(KINDS[settings.kind], settings.match, settings.spellings))
    search = partial(_best_replays, finder, settings.seed)
    return lowest_ranks(Shard(path, settings.reading), pairs, search, checkpoint, "text")


def lowest_ranks(
    shard: Shard,
    pairs: pl.DataFrame,
    search: Callable[[Batch], Best],
    checkpoint: Checkpoint | None,
    *then_by: str,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A CONTEXTS frame with each pair's best of all batches, and the shard's notes."""
    ids, schema = pairs["pair_id"].to_list(), pl.Schema(CONTEXTS.columns)

    def work(batch: Batch) -> pl.DataFrame:
        rows = [(ids[row], *best) for row, best in search(batch).items()]
        return pl.DataFrame(rows, schema, orient="row")

    def merge(rows: pl.DataFrame) -> pl.DataFrame:
        ordered = rows.sort("pair_id", "rank", *then_by, maintain_order=True)
        return ordered.unique("pair_id", keep="first", maintain_order=True)

    return pass_over_batches(shard, work, schema.to_frame(), checkpoint, merge)


def _best_replays(finder: Finder, seed: int, batch: Batch) -> Best:
    best: Best = {}
    for _, turns in batch.conversations():
        seen: set[int] = set()
        for index, turn in enumerate(turns):
            rows = finder.object_rows(turn.text).keys()
            if rows and turn.role == "assistant" and (before := _messages(turns[:index])):
                mentioned = finder.mentions("\n".join(turn.text for turn in turns[: index + 1]))
                text = json.dumps(before)
                draw = seeded_rank(seed, "replay", text) % 2**HASH_BITS
                for row in rows:
                    flaws = 2 * (row in seen) + (finder.labels.pairs[row][0] not in mentioned)
                    candidate = (flaws << HASH_BITS | draw, text)
                    best[row] = min(best.get(row, candidate), candidate)
            seen |= rows
    return best


def _messages(turns: list[Turn]) -> list[dict[str, str]]:
    """Up to the user's last turn."""
    messages = as_messages(turns)
    return messages[:-1] if messages and messages[-1]["role"] == "assistant" else messages
