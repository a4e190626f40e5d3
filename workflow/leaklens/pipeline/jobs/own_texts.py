from pathlib import Path
from typing import Any

from leaklens.attacks.prompts.own_texts import OWN_TEXTS, find_own_texts
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.schemas import PAIRS
from leaklens.config.counting import Engine, ScanSettings


def run(
    shard: Path, pairs: Path, settings: ScanSettings, seed: int, engine: Engine, places: Path
) -> dict[str, Any]:
    found, notes = find_own_texts(
        shard, PAIRS.read(pairs), settings, seed, engine, Checkpoint(places)
    )
    OWN_TEXTS.write(found, places, private=True)
    return notes
