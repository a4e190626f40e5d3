from pathlib import Path
from typing import Any

from leaklens.attacks.canaries.exposure import CANARY_SCORES
from leaklens.attacks.canaries.scoring import score_secrets
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.schemas import PAIRS
from leaklens.config.inference import Dtype, Runtime
from leaklens.models.inference.card import ModelCard
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.fetch import model_folders
from leaklens.models.inference.model import Model


def run(
    drawn: Path,
    card: Path,
    weights: Path,
    references: int,
    dtype: Dtype,
    conversations: bool,
    chat: bool,
    runtime: Runtime,
    scores: Path,
) -> dict[str, Any]:
    pinned = ModelCard.model_validate_json(card.read_text())
    model = Model(model_folders(str(weights), pinned), dtype, runtime)
    found = score_secrets(
        Engine(model, runtime.batch_size),
        PAIRS.read(drawn),
        references,
        conversations=conversations,
        chat=chat,
        checkpoint=Checkpoint(scores),
    )
    CANARY_SCORES.write(found, scores, private=True)
    return {**model.notes, "model_commit": pinned.commit, "weights": pinned.weights}
