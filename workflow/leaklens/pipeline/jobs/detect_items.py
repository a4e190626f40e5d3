from pathlib import Path
from typing import Any

import torch

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.config.inference import Runtime
from leaklens.corpus.reading import Reading
from leaklens.items.inventory.detector import Detector
from leaklens.items.inventory.scan import items_in
from leaklens.items.inventory.tables import FOUND
from leaklens.models.inference.card import Part
from leaklens.models.inference.fetch import model_folder
from leaklens.models.inference.model import usable_gpus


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
