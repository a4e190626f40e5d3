from pathlib import Path
from typing import Any

from leaklens.attacks.canaries.planting import placed, plant_shard
from leaklens.base.storage.files import write_json
from leaklens.base.storage.schemas import PAIRS
from leaklens.corpus.reading import Reading


def run(
    drawn: Path,
    shard: Path,
    reading: Reading,
    stretch: tuple[float, float],
    alone: bool,
    marked: Path,
    planted: Path,
) -> dict[str, Any]:
    notes = plant_shard(shard, marked, reading, placed(PAIRS.read(drawn), *stretch), alone=alone)
    write_json(planted, notes)
    return notes
