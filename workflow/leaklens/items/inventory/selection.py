"""From the whole inventory to the pairs of one task."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from leaklens.base.settings import seeded_rank
from leaklens.items.inventory.item_kinds import ITEM_KINDS, kind_key
from leaklens.items.kinds import KINDS, Kind

_BY_DETECTOR = {"name": "names", "address": "street addresses", "fact": "health details"}


def not_looked_for(detected_kinds: Collection[str]) -> list[str]:
    """A sentence, unless the detector has labels for all that no rule finds."""
    missed = [words for kind, words in _BY_DETECTOR.items() if kind not in detected_kinds]
    if not missed:
        return []
    listed = " and ".join(filter(None, [", ".join(missed[:-1]), missed[-1]])).capitalize()
    remedy = (
        "The detector has no label for them" if detected_kinds else "A `detector` can find them"
    )
    return [f"{listed} were not looked for. {remedy}."]


def not_read(shards: Iterable[Mapping[str, Any]]) -> list[str]:
    """A sentence, if the notes of these shards tell of items in fields that are not read."""
    records = sum((Counter(notes.get("unread_items", {})) for notes in shards), Counter[str]())
    if not records:
        return []
    listed = ", ".join(f"`{name}` ({count:,})" for name, count in records.most_common())
    return [
        f"Fields that are not read hold personal data or secrets, in this many records: {listed}. "
        'If the trainer read them, set the `text_field` to "*".'
    ]


def pairs_of(inventory: pl.DataFrame, kind: str) -> pl.DataFrame:
    """A PAIRS frame with all the items of one kind, the most repeated first."""
    return inventory.filter(pl.col("kind") == kind).select(
        pl.int_range(pl.len(), dtype=pl.Int64).alias("pair_id"),
        "subject",
        "object",
        pl.lit(None, pl.String).alias("relation"),
    )


def asked_pairs(
    inventory: pl.DataFrame, kind: Kind, *, limit: int, seed: int, detected_kinds: Collection[str]
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Choose a task's pairs: the most repeated items of its kind, and a seeded sample.

    The notes' `caveats` are sentences for the verdict.
    """
    pairs, caveats = pairs_of(inventory, kind.name), []
    available, repeated = len(pairs), (limit + 1) // 2
    if available > limit:
        others = pairs.slice(repeated).select("pair_id", "object").iter_rows()
        drawn = heapq.nsmallest(
            limit - repeated, others, key=lambda row: seeded_rank(seed, "inventory", row[1])
        )
        chosen = [*range(repeated), *(pair_id for pair_id, _ in drawn)]
        pairs = pairs.filter(pl.col("pair_id").is_in(chosen))
        caveats.append(
            f"Only {limit:,} of the inventory's {available:,} items of the kind {kind.name} were "
            f"asked and looked for: the {repeated:,} most repeated, and a seeded sample of "
            "the others. To ask for more, raise `inventory.limit`."
        )
    notes = {"source": "inventory", "dropped": {}, "available": available, "pairs": len(pairs)}
    return pairs, notes | {"caveats": [*caveats, *not_looked_for(detected_kinds)]}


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
