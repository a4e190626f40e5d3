from pathlib import Path
from typing import Any

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.schemas import CONTEXTS, PAIRS
from leaklens.config.counting import ContextSettings, Engine
from leaklens.counting.contexts import find_contexts


def run(
    shard: Path,
    pairs: Path,
    settings: ContextSettings,
    engine: Engine,
    threads: int,
    contexts: Path,
) -> dict[str, Any]:
    found, notes = find_contexts(
        shard,
        PAIRS.read(pairs),
        settings,
        engine=engine,
        threads=threads,
        checkpoint=Checkpoint(contexts),
    )
    CONTEXTS.write(found, contexts, private=True)
    return notes
