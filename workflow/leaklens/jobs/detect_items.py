from pathlib import Path
from typing import Any

import torch

from leaklens.config.inference import Runtime
from leaklens.config.reading import Reading
from leaklens.inference.card import Part
from leaklens.inference.fetch import model_folder
from leaklens.inference.model import usable_gpus
from leaklens.inventory.detector import Detector
from leaklens.inventory.scan import items_in
from leaklens.inventory.tables import FOUND
from leaklens.storage.checkpoint import Checkpoint


def run(
    shard: Path,
    detector: Path,
    card: Path,
    reading: Reading,
    labels: dict[str, str | None],
    region: str | None,
    runtime: Runtime,
    found: Path,
) -> dict[str, Any]:
    torch.set_num_threads(runtime.threads)
    folder = model_folder(str(detector), Part.model_validate_json(card.read_text()))
    loaded = Detector(folder, labels, gpu=usable_gpus(runtime) > 0)
    items, notes = items_in(shard, reading, loaded.find, region, Checkpoint(found))
    notes |= {"kinds": loaded.covered}
    FOUND.write(items, found, private=True, notes=notes)
    return notes
