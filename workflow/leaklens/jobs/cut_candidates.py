from pathlib import Path
from typing import Any

from leaklens.config.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.memorization.candidates import cut_candidates
from leaklens.memorization.schemas import CANDIDATES, PLACES
from leaklens.memorization.tokenizer import load_tokenizer
from leaklens.storage.checkpoint import Checkpoint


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
