from pathlib import Path
from typing import Any

from leaklens.config.inference import ReplaySettings
from leaklens.prompts.replay import find_replays
from leaklens.storage.checkpoint import Checkpoint
from leaklens.storage.schemas import CONTEXTS, PAIRS


def run(shard: Path, pairs: Path, settings: ReplaySettings, replays: Path) -> dict[str, Any]:
    found, notes = find_replays(shard, PAIRS.read(pairs), settings, Checkpoint(replays))
    CONTEXTS.write(found, replays, private=True)
    return notes
