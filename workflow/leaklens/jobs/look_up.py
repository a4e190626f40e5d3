from pathlib import Path
from typing import Any

from leaklens.config.counting import Engine
from leaklens.config.reading import Reading
from leaklens.origins.look_up import FOUND, all_sampled, look_up
from leaklens.origins.produced import PRODUCED
from leaklens.storage.checkpoint import Checkpoint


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
