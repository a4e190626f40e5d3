from pathlib import Path
from typing import Any

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.studies.memorization.places import list_documents
from leaklens.studies.memorization.schemas import DOCUMENTS


def run(shard: Path, reading: Reading, documents: Path) -> dict[str, Any]:
    frame, notes = list_documents(Shard(shard, reading), Checkpoint(documents))
    DOCUMENTS.write(frame, documents, notes=notes)
    return notes
