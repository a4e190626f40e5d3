import json
import logging
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.config.reading import Reading
from leaklens.corpus.formats import format_for
from leaklens.storage.tables import write_csv

log = logging.getLogger(__name__)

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
) -> dict[str, Any]:
    for copy, name, original in zip(copies, names, originals or copies, strict=True):
        format_for(copy, Reading()).publish(copy, original, folder, name)
    folder.mkdir(parents=True, exist_ok=True)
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
    write_csv(pl.DataFrame({"shard": names, **counted, "left_as_substring": left}), table)
    return {key: sum(values) for key, values in counted.items()} | {"left_as_substring": left.sum()}
