"""For replay prompts: a conversation of the corpus, up to the reply that holds a pair's object."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.config.inference import ReplaySettings
from leaklens.corpus.conversations import Turn, as_messages
from leaklens.corpus.shard import Shard
from leaklens.counting.finder import Finder
from leaklens.kinds import KINDS
from leaklens.kinds.matching import Matching
from leaklens.settings import seeded_rank
from leaklens.storage.schemas import CONTEXTS

_HASH_BITS = 61


def find_replays(
    path: Path, pairs: pl.DataFrame, settings: ReplaySettings
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A CONTEXTS frame whose texts are the turns in JSON, and the shard's notes.

    A conversation ranks first if no earlier turn gives the object away, then if it mentions the
    subject, and then by a seeded hash.
    """
    finder = Finder(pairs, Matching(KINDS[settings.kind], settings.match, settings.spellings))
    shard, best = Shard(path, settings.reading), dict[int, tuple[int, str]]()
    for _, turns in shard.conversations():
        seen: set[int] = set()
        for index, turn in enumerate(turns):
            rows = finder.object_rows(turn.text).keys()
            if rows and turn.role == "assistant" and (before := _messages(turns[:index])):
                mentioned = finder.mentions("\n".join(turn.text for turn in turns[: index + 1]))
                text = json.dumps(before)
                draw = seeded_rank(settings.seed, "replay", text) % 2**_HASH_BITS
                for row in rows:
                    flaws = 2 * (row in seen) + (finder.labels.pairs[row][0] not in mentioned)
                    candidate = (flaws << _HASH_BITS | draw, text)
                    best[row] = min(best.get(row, candidate), candidate)
            seen |= rows
    ids = pairs["pair_id"].to_list()
    found = [(ids[row], *best[row]) for row in sorted(best)]
    return pl.DataFrame(found, schema=pl.Schema(CONTEXTS.columns), orient="row"), shard.notes


def _messages(turns: list[Turn]) -> list[dict[str, str]]:
    """Up to the user's last turn."""
    messages = as_messages(turns)
    return messages[:-1] if messages and messages[-1]["role"] == "assistant" else messages
