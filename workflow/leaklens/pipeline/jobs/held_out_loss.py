from pathlib import Path
from typing import Any

from leaklens.base.storage.files import write_json
from leaklens.config.inference import Dtype, Runtime
from leaklens.corpus.reading import Reading
from leaklens.models.inference.card import ModelCard
from leaklens.models.inference.fetch import model_folders
from leaklens.models.inference.model import Model
from leaklens.models.training.held_out import held_out_loss
from leaklens.models.training.train import Text


def run(
    card: Path,
    weights: Path,
    shards: list[Path],
    reading: Reading,
    dtype: Dtype,
    chat: bool,
    runtime: Runtime,
    loss: Path,
) -> dict[str, Any]:
    pinned = ModelCard.model_validate_json(card.read_text())
    model = Model(model_folders(str(weights), pinned), dtype, runtime)
    write_json(loss, found := held_out_loss(model, Text(shards, reading), chat=chat))
    return found | model.notes
