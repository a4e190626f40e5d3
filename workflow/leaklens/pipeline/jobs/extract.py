from pathlib import Path
from typing import Any

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.config.inference import Runtime
from leaklens.config.memorization import ExtractSettings
from leaklens.models.inference.card import ModelCard
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.fetch import model_folders
from leaklens.models.inference.model import Model
from leaklens.studies.memorization.extraction import extract
from leaklens.studies.memorization.schemas import SEQUENCES, VERDICTS
from leaklens.studies.memorization.tokenizer import load_tokenizer


def run(
    sequences: Path,
    ruler: Path,
    model: Path,
    card: Path,
    settings: ExtractSettings,
    runtime: Runtime,
    verdicts: Path,
) -> dict[str, Any]:
    pinned = ModelCard.model_validate_json(card.read_text())
    loaded = Model(model_folders(str(model), pinned), settings.dtype, runtime)
    frame, notes = extract(
        Engine(loaded, runtime.batch_size),
        SEQUENCES.read(sequences, ["sequence_id", "tokens"]),
        load_tokenizer(ruler),
        settings,
        Checkpoint(verdicts),
    )
    VERDICTS.write(frame, verdicts)
    return {**notes, "model_commit": pinned.commit, "weights": pinned.weights}
