from pathlib import Path
from typing import Any

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.studies.memorization.duplicates import count_occurrences
from leaklens.studies.memorization.schemas import FINGERPRINTS, OCCURRENCES


def run(
    shard: Path, reading: Reading, fingerprints: Path, tokens: int, occurrences: Path
) -> dict[str, Any]:
    frame, notes = count_occurrences(
        Shard(shard, reading), FINGERPRINTS.read(fingerprints), tokens, Checkpoint(occurrences)
    )
    OCCURRENCES.write(frame, occurrences)
    return notes
