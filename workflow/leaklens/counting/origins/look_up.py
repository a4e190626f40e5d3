"""One pass over a shard for all that the models produced."""

from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage import Checkpoint, Table
from leaklens.config import Engine
from leaklens.corpus import Reading
from leaklens.counting.origins.matches import Match, Matcher, Text
from leaklens.counting.places import Mention, Searcher, Wanted

MATCH_TOKENS = 50

SAMPLED = Table("sampled", {"model": pl.String, "text": pl.String, "bounds": pl.List(pl.Int32)})
"""Texts that a model wrote with no name in the prompt, and where their tokens start."""

FOUND = Table(
    "found",
    {"key": pl.String, **dict.fromkeys(("text", "first", "stop", "line", "mentions"), pl.Int64)},
)
"""An object by its `key`, or tokens `first` to `stop` of a sampled text, with its first line."""


def look_up_in_shard(
    shard: Path,
    reading: Reading,
    produced: pl.DataFrame,
    sampled: pl.DataFrame,
    *,
    engine: Engine = "fast",
    threads: int = 1,
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Return a FOUND frame with those objects and samples that the shard holds, and its notes."""
    objects = produced.unique("key", keep="first", maintain_order=True)
    keys = objects["key"].to_list()
    wanted = [Wanted(label, kind) for label, kind in objects["label", "kind"].iter_rows()]
    matcher = Matcher([Text(*row) for row in sampled["text", "bounds"].iter_rows()], MATCH_TOKENS)
    seen: dict[str | Match, list[int]] = {}

    def take(mention: Mention) -> None:
        if (block := mention.wanted - len(wanted)) < 0:
            seen.setdefault(keys[mention.wanted], [mention.line, 0])[1] += 1
        else:
            for match in matcher.matches(block, mention):
                seen.setdefault(match, [mention.line, 0])

    def so_far() -> pl.DataFrame:
        rows = [
            (*((what, None, None, None) if isinstance(what, str) else (None, *what)), *place)
            for what, place in seen.items()
        ]
        return pl.DataFrame(rows, pl.Schema(FOUND.columns), orient="row")

    found, notes = Searcher([*wanted, *matcher.wanted], engine).sweep(
        shard, reading, take, threads=threads, so_far=so_far, checkpoint=checkpoint
    )
    return first_places(found, "line"), notes


def first_places(found: pl.DataFrame, *place: str) -> pl.DataFrame:
    """Keep the first place of each object or match, with the sum of its mentions."""
    return found.group_by("key", "text", "first", "stop", maintain_order=True).agg(
        pl.first(*place), pl.sum("mentions")
    )


def all_sampled(files: list[Path]) -> pl.DataFrame:
    """Read all sampled texts into one frame, in which a text's number is its row."""
    return pl.concat([pl.Schema(SAMPLED.columns).to_frame(), *map(SAMPLED.read, files)])
