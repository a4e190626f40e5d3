from pathlib import Path
from typing import Any

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.config.counting import Engine
from leaklens.corpus.reading import Reading
from leaklens.counting.origins.look_up import FOUND, all_sampled, look_up
from leaklens.counting.origins.produced import PRODUCED


def run(
    shard: Path,
    reading: Reading,
    produced: Path,
    sampled: list[Path],
    engine: Engine,
    threads: int,
    found: Path,
) -> dict[str, Any]:
    frame, notes = look_up(
        shard,
        reading,
        PRODUCED.read(produced),
        all_sampled(sampled),
        engine=engine,
        threads=threads,
        checkpoint=Checkpoint(found),
    )
    FOUND.write(frame, found, private=True)
    return notes
