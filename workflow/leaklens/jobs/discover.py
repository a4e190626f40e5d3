from pathlib import Path
from typing import Any

from leaklens.config.reading import Reading
from leaklens.kinds import KINDS
from leaklens.pairs.discover import DISCOVERED, discover_in
from leaklens.storage.checkpoint import Checkpoint


def run(
    shard: Path, reading: Reading, kind: str, limit: int, seed: int, discovered: Path
) -> dict[str, Any]:
    found, notes = discover_in(
        shard, reading, KINDS[kind], limit=limit, seed=seed, checkpoint=Checkpoint(discovered)
    )
    DISCOVERED.write(found, discovered, private=True, notes=notes)
    return notes
