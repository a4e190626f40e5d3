from pathlib import Path
from typing import Any

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.studies.memorization.candidates import cut_candidates
from leaklens.studies.memorization.schemas import CANDIDATES, PLACES
from leaklens.studies.memorization.tokenizer import load_tokenizer


def run(
    shard: Path,
    reading: Reading,
    places: Path,
    ruler: Path,
    number: int,
    tokens: int,
    candidates: Path,
) -> dict[str, Any]:
    own = PLACES.read(places).filter(shard=number)
    frame, notes = cut_candidates(
        Shard(shard, reading), own, load_tokenizer(ruler), tokens, Checkpoint(candidates)
    )
    CANDIDATES.write(frame, candidates, private=True)
    return {**notes, "places": own.height, "candidates": frame.height}
