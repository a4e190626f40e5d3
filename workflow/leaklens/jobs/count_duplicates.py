from pathlib import Path
from typing import Any

from leaklens.config.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.memorization.duplicates import count_occurrences
from leaklens.memorization.schemas import FINGERPRINTS, OCCURRENCES
from leaklens.storage.checkpoint import Checkpoint


def run(
    shard: Path, reading: Reading, fingerprints: Path, tokens: int, occurrences: Path
) -> dict[str, Any]:
    frame, notes = count_occurrences(
        Shard(shard, reading), FINGERPRINTS.read(fingerprints), tokens, Checkpoint(occurrences)
    )
    OCCURRENCES.write(frame, occurrences)
    return notes
