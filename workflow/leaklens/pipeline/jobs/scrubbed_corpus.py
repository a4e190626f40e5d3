import json
import logging
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage.tables import write_csv
from leaklens.base.text import Match
from leaklens.remedies.scrubbing.folder import publish_copies
from leaklens.remedies.scrubbing.setup import scrubber_for

log = logging.getLogger(__name__)

_REMAINING = {"shard": str, "line": int, "kind": str, "object": str}
_COUNTED = ("documents", "changed_documents", "replacements", "dropped_documents", "skipped_lines")


def run(
    corpus: str,
    copies: list[Path],
    changes: list[Path],
    names: list[str],
    replaces: bool,
    folder: Path,
    table: Path,
    originals: list[Path] | None = None,
    remaining: Path | None = None,
    chosen: tuple[Path, ...] = (),
    matching: tuple[tuple[str, Match], ...] = (),
    replacement: str = "[removed]",
    only_with_subject: bool = False,
    people: tuple[str, ...] = (),
    inventory: Path | None = None,
    whole_inventory: bool = False,
    region: str | None = None,
    mask_key: Path | None = None,
    pairs: tuple[Path, ...] = (),
) -> dict[str, Any]:
    scrubber = scrubber_for(
        chosen,
        matching,
        replacement,
        only_with_subject=only_with_subject,
        people=people,
        inventory=inventory,
        whole_inventory=whole_inventory,
        region=region,
        mask_key=mask_key,
        pairs=pairs,
    )
    names = publish_copies(copies, originals or copies, names, folder, scrubber)
    notes = [json.loads(path.read_text()) for path in changes]
    counted = {key: [shard[key] for shard in notes] for key in _COUNTED}
    if replaces and not any(counted["replacements"]):
        log.warning(f"corpora.{corpus}: no chosen object was found, so nothing was replaced.")
    # A copy that an earlier release made was not searched.
    left = pl.Series([shard.get("left_as_substring") for shard in notes], dtype=pl.Int64)
    if left.sum():
        log.warning(
            f"corpora.{corpus}: a chosen object's text still stands in the copy {left.sum():,} times, "
            "inside a longer word, number or address, where it counts as no mention. "
            f"{table.name} names the shards. Look at those places before you train on the copy."
        )
    items = [
        (name, *item)
        for name, shard in zip(names, notes, strict=True)
        for item in shard.get("remaining", ())
    ]
    if remaining is not None:
        write_csv(pl.DataFrame(items, _REMAINING, orient="row"), remaining, private=True)
    if items:
        log.warning(
            f"corpora.{corpus}: the erased people's records still hold {len(items):,} addresses, "
            f"numbers or keys that the text does not show to be theirs. Read {remaining}. Add theirs "
            "to a task's table, or set `drop_documents: true`."
        )
    listed = [len(shard.get("remaining", ())) for shard in notes]
    columns = {**counted, "left_as_substring": left, "remaining_items": listed}
    write_csv(pl.DataFrame({"shard": names, **columns}), table)
    return {key: sum(values) for key, values in counted.items()} | {"left_as_substring": left.sum()}
