from pathlib import Path
from typing import Any

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.schemas import PAIRS, SCAN
from leaklens.config.counting import Engine, ScanSettings
from leaklens.counting.scan import scan_shard
from leaklens.items.kinds import KINDS


def run(
    shard: Path,
    pairs: Path,
    settings: ScanSettings,
    engine: Engine,
    cache: Path,
    threads: int,
    offsets: Path,
) -> dict[str, Any]:
    found, notes = scan_shard(
        shard,
        PAIRS.read(pairs),
        settings,
        engine=engine,
        threads=threads,
        checkpoint=Checkpoint(offsets),
        cache=cache,
    )
    notes.setdefault("unread_fields", {})  # Its absence marks a scan that did not search them.
    SCAN.write(found, offsets, private=KINDS[settings.kind].personal, notes=notes)
    return {**notes, "engine": engine}
