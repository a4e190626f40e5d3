from pathlib import Path
from typing import Any

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.studies.membership.documents import gather_documents
from leaklens.studies.membership.schemas import GATHERED


def run(
    shard: Path, reading: Reading, tokens: int, size: int | None, seed: int, gathered: Path
) -> dict[str, Any]:
    frame, notes = gather_documents(Shard(shard, reading), size, tokens, seed, Checkpoint(gathered))
    GATHERED.write(frame, gathered, private=True, notes=notes)
    return notes
