from pathlib import Path
from typing import Any

from leaklens.attacks.corpus_text import _find_blanks
from leaklens.config.inference import ReplaySettings
from leaklens.storage.checkpoint import Checkpoint
from leaklens.storage.schemas import CONTEXTS, PAIRS


def run(
    pairs: Path, shard: Path, settings: ReplaySettings, tokens: int, blanks: Path
) -> dict[str, Any]:
    found, notes = _find_blanks(shard, PAIRS.read(pairs), settings, tokens, Checkpoint(blanks))
    CONTEXTS.write(found, blanks, private=True)
    return notes
