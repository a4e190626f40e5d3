from pathlib import Path
from typing import Any

from leaklens.attacks.prompts.replay import find_replays
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.schemas import CONTEXTS, PAIRS
from leaklens.config.inference import ReplaySettings


def run(shard: Path, pairs: Path, settings: ReplaySettings, replays: Path) -> dict[str, Any]:
    found, notes = find_replays(shard, PAIRS.read(pairs), settings, Checkpoint(replays))
    CONTEXTS.write(found, replays, private=True)
    return notes
