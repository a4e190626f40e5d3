import json
import logging
import shutil
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.storage.files import replacing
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
) -> dict[str, Any]:
    for copy, name in zip(copies, names, strict=True):
        with replacing(folder / name, private=True) as partial:
            partial.unlink()
            try:
                partial.hardlink_to(copy)  # So that a large corpus takes its room only once.
            except OSError:
                partial.touch(mode=0o600)
                shutil.copyfile(copy, partial)
    notes = [json.loads(path.read_text()) for path in changes]
    counted = {key: [shard[key] for shard in notes] for key in _COUNTED}
    if replaces and not any(counted["replacements"]):
        log.warning(f"corpora.{corpus}: no chosen object was found, so nothing was replaced.")
    write_csv(pl.DataFrame({"shard": names, **counted}), table)
    return {key: sum(values) for key, values in counted.items()}
