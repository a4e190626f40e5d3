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
    write_csv(pl.DataFrame({"shard": names, **counted}), table)
    return {key: sum(values) for key, values in counted.items()}
