from pathlib import Path
from typing import Any

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.corpus.reading import Reading
from leaklens.items.kinds import KINDS
from leaklens.items.pairs.discover import DISCOVERED, discover_in


def run(
    shard: Path, reading: Reading, kind: str, limit: int, seed: int, discovered: Path
) -> dict[str, Any]:
    found, notes = discover_in(
        shard, reading, KINDS[kind], limit=limit, seed=seed, checkpoint=Checkpoint(discovered)
    )
    DISCOVERED.write(found, discovered, private=True, notes=notes)
    return notes
