from pathlib import Path
from typing import Any

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.studies.membership.copies import count_copies
from leaklens.studies.membership.schemas import COPIES, DOCUMENTS


def run(
    documents: Path, shard: Path, reading: Reading, tokens: int, copies: Path
) -> dict[str, Any]:
    sought = DOCUMENTS.read(documents, ["document_id", "text", "cut"])
    frame, notes = count_copies(Shard(shard, reading), sought, tokens, Checkpoint(copies))
    COPIES.write(frame, copies)
    return notes
