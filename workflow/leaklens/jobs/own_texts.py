from pathlib import Path
from typing import Any

from leaklens.config.counting import Engine, ScanSettings
from leaklens.prompts.own_texts import OWN_TEXTS, find_own_texts
from leaklens.storage.checkpoint import Checkpoint
from leaklens.storage.schemas import PAIRS


def run(
    shard: Path, pairs: Path, settings: ScanSettings, seed: int, engine: Engine, places: Path
) -> dict[str, Any]:
    found, notes = find_own_texts(
        shard, PAIRS.read(pairs), settings, seed, engine, Checkpoint(places)
    )
    OWN_TEXTS.write(found, places, private=True)
    return notes
