from pathlib import Path
from typing import Any

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.config.inference import Runtime
from leaklens.config.membership import LikelihoodSettings
from leaklens.models.inference.card import ModelCard
from leaklens.models.inference.fetch import model_folders
from leaklens.models.inference.forward import Forward
from leaklens.models.inference.model import Model
from leaklens.studies.membership.likelihoods import document_likelihoods
from leaklens.studies.membership.schemas import DOCUMENTS, LIKELIHOODS


def run(
    documents: Path,
    model: Path,
    card: Path,
    settings: LikelihoodSettings,
    runtime: Runtime,
    likelihoods: Path,
) -> dict[str, Any]:
    pinned = ModelCard.model_validate_json(card.read_text())
    loaded = Model(model_folders(str(model), pinned), settings.dtype, runtime)
    frame, notes = document_likelihoods(
        Forward(loaded, runtime.batch_size),
        DOCUMENTS.read(documents),
        settings,
        Checkpoint(likelihoods),
    )
    LIKELIHOODS.write(frame, likelihoods)
    return {**notes, "model_commit": pinned.commit, "weights": pinned.weights}
