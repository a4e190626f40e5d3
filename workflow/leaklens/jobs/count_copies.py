from pathlib import Path
from typing import Any

from leaklens.config.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.membership.copies import count_copies
from leaklens.membership.schemas import COPIES, DOCUMENTS
from leaklens.storage.checkpoint import Checkpoint


def run(
    documents: Path, shard: Path, reading: Reading, tokens: int, copies: Path
) -> dict[str, Any]:
    sought = DOCUMENTS.read(documents, ["document_id", "text", "cut"])
    frame, notes = count_copies(Shard(shard, reading), sought, tokens, Checkpoint(copies))
    COPIES.write(frame, copies)
    return notes
