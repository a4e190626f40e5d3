"""From a corpus's `scrub` settings and the study's stored tables to its scrubber."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from leaklens.base.storage import PAIRS
from leaklens.base.text import Match
from leaklens.counting import Recognizer
from leaklens.items import Surrogates, read_mask_key
from leaklens.items.inventory import INVENTORY, kind_key, pairs_of
from leaklens.items.kinds import KINDS
from leaklens.remedies.scrubbing.people import pairs_of_people
from leaklens.remedies.scrubbing.text import Scrubber, Target, for_erasure

_LABELS = pl.Schema(dict.fromkeys(("subject", "object", "kind"), pl.String()))


def scrubber_for(
    chosen: Sequence[Path],
    matching: Sequence[tuple[str, Match]],
    replacement: str,
    *,
    only_with_subject: bool,
    people: Sequence[str],
    inventory: Path | None,
    whole_inventory: bool,
    region: str | None,
    mask_key: Path | None,
    pairs: Sequence[Path],
) -> Scrubber:
    """Make the scrubber of a corpus from its chosen pairs, its people and the inventory.

    With `mask_key` it gives surrogates, none of which is in `pairs` or the inventory.
    """
    targets = [
        Target(PAIRS.read(path), KINDS[kind], match, PAIRS.notes(path).get("spellings"))
        for path, (kind, match) in zip(chosen, matching, strict=True)
    ]
    items = [] if inventory is None else _inventory_targets(INVENTORY.read(inventory), region)
    if people:
        theirs = [one._replace(pairs=pairs_of_people(one.pairs, people)) for one in items]
        targets = for_erasure([*targets, *theirs], people)
    if whole_inventory:
        targets += items
    surrogates = None
    if mask_key is not None:
        listed = [
            Target(PAIRS.read(path), KINDS[kind], match)
            for path, (kind, match) in zip(pairs, matching, strict=True)
        ]
        labels = [
            one.pairs.select("subject", "object", kind=pl.lit(one.kind.key))
            for one in (*listed, *items, *targets)
        ]
        known = Recognizer(pl.concat([pl.DataFrame(schema=_LABELS), *labels]))
        surrogates = Surrogates(read_mask_key(mask_key), lambda text: bool(known.rows_in(text)))
    return Scrubber(targets, replacement, only_with_subject, surrogates)


def _inventory_targets(inventory: pl.DataFrame, region: str | None) -> list[Target]:
    return [
        Target(pairs_of(inventory, kind), KINDS[kind_key(kind, region)], "word")
        for kind in inventory["kind"].unique().sort()
    ]
