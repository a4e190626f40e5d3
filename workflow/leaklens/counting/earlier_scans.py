"""A pass over a shard, which looks only for the pairs that no earlier pass has looked for."""

import logging
from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from leaklens.base import Earlier
from leaklens.base.storage import PAIRS, SCAN, TakingOver
from leaklens.items.pairs import aliases_of

log = logging.getLogger(__name__)

Found = tuple[pl.DataFrame, dict[str, Any]]
"""A table of what a shard holds of some pairs, and the shard's notes."""


def searched_labels(pairs: pl.DataFrame) -> pl.DataFrame:
    """Keep all that a pass reads of the pairs."""
    return pairs.select("pair_id", "subject", "object").with_columns(
        pl.Series(f"{role}_aliases", list(map(repr, aliases_of(pairs, role))), pl.String)
        for role in ("subject", "object")
    )


def scan_with_earlier(
    pairs: pl.DataFrame, earlier: Iterable[Earlier], scan: Callable[[pl.DataFrame], Found]
) -> tuple[pl.DataFrame, dict[str, Any], dict[str, Any]]:
    """Return what `scan` gives for the pairs, and notes on what was taken over."""
    labels = searched_labels(pairs)
    taken, notes = TakingOver(labels), dict[str, Any]()
    for one in earlier:
        theirs, noted = searched_labels(PAIRS.read(one.table)), SCAN.notes(one.output)
        # Records with an item in an unread field are counted for all pairs together.
        if noted.get("unread_fields") and _as_set(theirs) != _as_set(labels):
            continue
        if len(taken.left) and taken.take(one.name, theirs, SCAN.read(one.output)):
            notes = (
                noted if "unread_fields" not in noted or noted["unread_fields"] else notes or noted
            )
    frames = taken.frames
    if len(taken.left) or not frames:
        log.info(f"Counting {len(taken.left):,} of {len(pairs):,} pairs.")
        found, own = scan(pairs.filter(pl.col("pair_id").is_in(taken.left.implode())))
        if not frames or "unread_fields" in notes:
            notes = own
        frames = [*frames, found]
    return pl.concat(frames).sort("pair_id"), notes, taken.notes


def _as_set(labels: pl.DataFrame) -> set[tuple[str, ...]]:
    return set(labels.drop("pair_id").iter_rows())
