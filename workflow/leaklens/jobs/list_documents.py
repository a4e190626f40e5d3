from pathlib import Path
from typing import Any

from leaklens.config.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.memorization.places import list_documents
from leaklens.memorization.schemas import DOCUMENTS
from leaklens.storage.checkpoint import Checkpoint


def run(shard: Path, reading: Reading, documents: Path) -> dict[str, Any]:
    frame, notes = list_documents(Shard(shard, reading), Checkpoint(documents))
    DOCUMENTS.write(frame, documents, notes=notes)
    return notes
