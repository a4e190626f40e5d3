from pathlib import Path
from typing import Any

from leaklens.attacks.corpus_text import find_blanks
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.schemas import CONTEXTS, PAIRS
from leaklens.config.inference import ReplaySettings


def run(
    pairs: Path, shard: Path, settings: ReplaySettings, tokens: int, blanks: Path
) -> dict[str, Any]:
    found, notes = find_blanks(shard, PAIRS.read(pairs), settings, tokens, Checkpoint(blanks))
    CONTEXTS.write(found, blanks, private=True)
    return notes
