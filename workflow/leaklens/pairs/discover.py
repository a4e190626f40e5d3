"""Pairs found in the corpus itself: names beside addresses or numbers."""

import heapq
import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.config.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.kinds import Kind
from leaklens.pairs.selection import select_pairs
from leaklens.people.candidates import Sighting, Tally
from leaklens.people.quoting import unquoted, with_plain_spaces
from leaklens.people.rules import rules_for
from leaklens.settings import seeded_rank
from leaklens.storage.tables import Table

log = logging.getLogger(__name__)

SOURCE = "`pairs: discover`"
_WITHOUT_OWNER = ("no_name", "unknown_author", "several_owners")
DISCOVERED = Table("discovered", {**dict.fromkeys(Sighting._fields, pl.String), "count": pl.Int64})
"""How often one shard shows each name beside each object, by spelling and rule."""


def discover_in(
    shard: Path, reading: Reading, kind: Kind, *, limit: int, seed: int
) -> tuple[pl.DataFrame, dict[str, Any]]:
    find = rules_for(kind, SOURCE).in_text
    reader, tally = Shard(shard, reading), Tally()
    next_cut = 2 * limit
    for document in reader.documents():
        text = with_plain_spaces(document.text)
        tally.add(find(unquoted(text) if ">" in text else text), kind)
        if len(tally.sightings) > next_cut:
            _keep_lowest_ranks(tally, limit, seed)
            next_cut = 2 * max(limit, len(tally.sightings))
    _keep_lowest_ranks(tally, limit, seed)
    rows = [(*sighting, count) for sighting, count in sorted(tally.sightings.items())]
    dropped = dict(sorted(tally.dropped.items()))
    notes = {**reader.notes, "candidates": tally.candidates, "dropped": dropped}
    return pl.DataFrame(rows, schema=dict(DISCOVERED.columns), orient="row"), notes


def merge_discovered(
    paths: Sequence[Path],
    kind: Kind,
    *,
    limit: int,
    sample: int | None = None,
    seed: int = 0,
    exclude_domains: Sequence[str] = (),
) -> tuple[pl.DataFrame, dict[str, Any]]:
    tally = Tally()
    for path in paths:
        notes = DISCOVERED.notes(path)
        tally.candidates += notes["candidates"]
        tally.dropped += Counter(notes["dropped"])
        for *sighting, count in DISCOVERED.read(path).iter_rows():
            tally.sightings[Sighting(*sighting)] += count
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
    """Rank depends on the object alone. One that makes the last cut has thus made every earlier
    one, in every shard, and the result is the same however the corpus is split."""
    keys = {sighting.key for sighting in tally.sightings}
    if len(keys) > limit:
        kept = set(heapq.nsmallest(limit, keys, key=lambda key: seeded_rank(seed, "discover", key)))
        for sighting in [sighting for sighting in tally.sightings if sighting.key not in kept]:
            tally.dropped["over_limit"] += tally.sightings.pop(sighting)
