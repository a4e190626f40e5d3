"""The stored table of places, and the choice of the best from all shards."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from leaklens.base.storage import TOKEN_IDS, Table
from leaklens.config import Use
from leaklens.counting import with_own_text

PLACES = Table(
    "places",
    {
        "use": pl.String,
        "tokens": pl.Int64,
        "pair_id": pl.Int64,
        "rank": pl.UInt64,
        "opening": pl.Int64,
        "copies": pl.Int64,
        "is_bare": pl.Boolean,
        **dict.fromkeys(("text", "written", "turns", "record"), pl.String),
        TOKEN_IDS: pl.List(pl.UInt32),
    },
)
"""The best places of each pair's object in one shard, for each `Use`.

The lowest `rank` wins among a pair's places with the same `opening`. A use that wants one place for
a pair leaves that null. `copies` counts the documents with that opening, and `is_bare` says that no
word stands before the object. The module of each use says what its texts are.
"""

MOST_PLACES = 4
"""How many places of one object, with different openings, are kept."""

_ORDERING = ["use", "tokens", "pair_id", "rank", "opening", "copies", "is_bare"]


def as_places(*frames: pl.DataFrame) -> pl.DataFrame:
    """Stack frames into one with all the columns of PLACES, and null in those that a frame lacks."""
    return pl.concat([pl.Schema(PLACES.columns).to_frame(), *frames], how="diagonal")


def of_use(places: pl.DataFrame, use: Use) -> pl.DataFrame:
    """Return the rows that were kept for one use."""
    return places.filter(use=use.name, tokens=use.tokens)


def best_places(places: pl.DataFrame) -> pl.DataFrame:
    """Keep each pair's best places of one use: first those after a word, then the most repeated."""
    if not places["opening"].count():  # The same in a third of the time, for many shards.
        ordered = places.sort("pair_id", "rank", maintain_order=True)
        return ordered.filter(pl.col("pair_id").is_first_distinct())
    same = ["pair_id", "opening"]
    distinct = (
        places.sort("rank", maintain_order=True)
        .with_columns(pl.sum("copies").over(same))
        .unique(same, keep="first", maintain_order=True)
    )
    ordered = distinct.sort("pair_id", "is_bare", -pl.col("copies"), "rank")
    return ordered.filter(pl.int_range(pl.len()).over("pair_id") < MOST_PLACES)


def merged_places(files: Sequence[Path], use: Use) -> pl.DataFrame:
    """Return the best places of all shards. Texts are read only from the shards that hold one."""
    best = pl.DataFrame()
    for number, file in enumerate(files):
        own = PLACES.read(file, _ORDERING).with_row_index("row").with_columns(file=number)
        best = best_places(pl.concat([best, of_use(own, use)], how="diagonal"))
    chosen = []
    for (number,), winners in best.with_row_index("order").group_by("file") if files else ():
        rows = PLACES.read(files[number])[winners["row"]]
        chosen.append(with_own_text(rows).with_columns(winners["copies", "order"]))
    return as_places(*chosen).sort("order").drop("order") if chosen else as_places()
