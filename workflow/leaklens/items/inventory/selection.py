"""From the whole inventory to the pairs of one task."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from leaklens.base import seeded_rank
from leaklens.items.inventory.item_kinds import DETECTED_KINDS, ITEM_KINDS, kind_key
from leaklens.items.kinds.catalogue import KINDS, Kind


def kinds_not_looked_for(detected_kinds: Collection[str]) -> list[str]:
    """List the kinds that no rule finds, and for which the detector has no label."""
    return [kind for kind in DETECTED_KINDS if kind not in detected_kinds]


def unread_fields(shards: Iterable[Mapping[str, Any]]) -> dict[str, int]:
    """Count the records with items in each field that is not read, from the shards' notes."""
    records = sum((Counter(notes.get("unread_items", {})) for notes in shards), Counter[str]())
    return dict(records.most_common())


def most_repeated(limit: int) -> int:
    """Give how many of a task's pairs are taken for being the most repeated, and not by lot."""
    return (limit + 1) // 2


def pairs_of(inventory: pl.DataFrame, kind: str) -> pl.DataFrame:
    """A PAIRS frame with all the items of one kind, the most repeated first."""
    return inventory.filter(pl.col("kind") == kind).select(
        pl.int_range(pl.len(), dtype=pl.Int64).alias("pair_id"),
        "subject",
        "object",
        pl.lit(None, pl.String).alias("relation"),
    )


def asked_pairs(
    inventory: pl.DataFrame, kind: Kind, *, limit: int, seed: int
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Choose a task's pairs: the most repeated items of its kind, and a seeded sample."""
    pairs = pairs_of(inventory, kind.name)
    if kind.name == "name":  # A question that names its owner would hold its answer.
        pairs = pairs.with_columns(subject=pl.lit(""))
    available, repeated = len(pairs), most_repeated(limit)
    if available > limit:
        others = pairs.slice(repeated).select("pair_id", "object").iter_rows()
        drawn = heapq.nsmallest(
            limit - repeated, others, key=lambda row: seeded_rank(seed, "inventory", row[1])
        )
        chosen = [*range(repeated), *(pair_id for pair_id, _ in drawn)]
        pairs = pairs.filter(pl.col("pair_id").is_in(chosen))
    notes = {"source": "inventory", "dropped": {}, "available": available, "pairs": len(pairs)}
    return pairs, notes


def is_allowed(allow: Sequence[str], region: str | None) -> pl.Expr:
    """Mark the rows, with `kind`, `key` and `object`, that an entry of `allow` covers."""
    tests = [pl.col("object").is_in(allow)]
    for name in ITEM_KINDS:
        kind = KINDS[kind_key(name, region)]
        keys = [key for entry in allow if (key := kind.object_key(entry.strip()))]
        tests.append((pl.col("kind") == name) & pl.col("key").is_in(keys))
    domain = "." + pl.col("key").str.extract("@([^@]*)$")
    for entry in allow:
        if entry.startswith(("@", "*@")):
            is_there = domain.str.ends_with(f".{entry.lstrip('*@').strip().lower()}")
            tests.append((pl.col("kind") == "email") & is_there)
    return pl.any_horizontal(tests).fill_null(False)
