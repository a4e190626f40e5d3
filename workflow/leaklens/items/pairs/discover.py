"""Pairs found in the corpus itself: names beside addresses or numbers."""

import heapq
import logging
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base import seeded_rank
from leaklens.base.storage import Checkpoint, Table
from leaklens.corpus import Pass, Reading, Shard
from leaklens.items.kinds.catalogue import Kind
from leaklens.items.pairs.selection import select_pairs
from leaklens.items.people.candidates import Sighting, Tally
from leaklens.items.people.quoting import unquoted, with_plain_spaces
from leaklens.items.people.rules import rules_for

log = logging.getLogger(__name__)

SOURCE = "`pairs: discover`"
_WITHOUT_OWNER = ("no_name", "unknown_author", "several_owners")
DISCOVERED = Table("discovered", {**dict.fromkeys(Sighting._fields, pl.String), "count": pl.Int64})
"""How often one shard shows each name beside each object, by spelling and rule."""


def discover_in(
    shard: Path,
    reading: Reading,
    kind: Kind,
    *,
    limit: int,
    seed: int,
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Return a DISCOVERED frame with the shard's sightings of up to `limit` objects, and notes."""
    find = rules_for(kind, SOURCE).in_text
    reader, tally = Shard(shard, reading), Tally()
    loop, next_cut = Pass(reader, checkpoint), 2 * limit
    if loop.earlier is not None:
        _add_stored(tally, loop.earlier, loop.counters)

    def so_far() -> pl.DataFrame:
        _keep_lowest_ranks(tally, limit, seed)
        dropped = dict(sorted(tally.dropped.items()))
        loop.counters = {"candidates": tally.candidates, "dropped": dropped}
        rows = [(*sighting, count) for sighting, count in sorted(tally.sightings.items())]
        return pl.DataFrame(rows, schema=dict(DISCOVERED.columns), orient="row")

    for document in chain.from_iterable(batch.documents() for batch in loop.batches(so_far)):
        text = with_plain_spaces(document.text)
        tally.add(find(unquoted(text) if ">" in text else text), kind)
        if len(tally.sightings) > next_cut:
            _keep_lowest_ranks(tally, limit, seed)
            next_cut = 2 * max(limit, len(tally.sightings))
    return so_far(), reader.notes | loop.counters


def _add_stored(tally: Tally, found: pl.DataFrame, notes: dict[str, Any]) -> None:
    tally.candidates += notes["candidates"]
    tally.dropped += Counter(notes["dropped"])
    for *sighting, count in found.iter_rows():
        tally.sightings[Sighting(*sighting)] += count


def merge_discovered(
    paths: Sequence[Path],
    kind: Kind,
    *,
    limit: int,
    sample: int | None = None,
    seed: int = 0,
    exclude_domains: Sequence[str] = (),
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Vote on the owners over all shards, and return the task's pairs with notes."""
    tally = Tally()
    for path in paths:
        _add_stored(tally, DISCOVERED.read(path), DISCOVERED.notes(path))
        if len(tally.sightings) > 4 * limit:
            _keep_lowest_ranks(tally, limit, seed)
    _keep_lowest_ranks(tally, limit, seed)
    found, dropped = tally.pairs()
    if "over_limit" in dropped:
        log.warning(
            f"The corpus names the owners of more than {limit:,} objects of kind {kind.name}. "
            "The task's pairs are a seeded sample of them, and counts of leaks hold for it alone."
        )
    if ownerless := sum(dropped.get(rule, 0) for rule in _WITHOUT_OWNER):
        log.warning(
            f"{ownerless:,} mentions of the kind {kind.name} have no one owner in the text, so "
            f"{SOURCE} leaves them out. The `inventory` section asks for such items too."
        )
    notes = {"source": "discover", "candidates": tally.candidates, "dropped": dropped}
    return select_pairs(
        found, notes, SOURCE, kind, sample=sample, seed=seed, exclude_domains=exclude_domains
    )


def _keep_lowest_ranks(tally: Tally, limit: int, seed: int) -> None:
    """Drop all objects but the `limit` of the lowest seeded ranks.

    Rank depends on the object alone. One that makes the last cut has thus made every earlier one,
    in every shard, and the result is the same however the corpus is split.
    """
    keys = {sighting.key for sighting in tally.sightings}
    if len(keys) > limit:
        kept = set(heapq.nsmallest(limit, keys, key=lambda key: seeded_rank(seed, "discover", key)))
        for sighting in [sighting for sighting in tally.sightings if sighting.key not in kept]:
            tally.dropped["over_limit"] += tally.sightings.pop(sighting)
