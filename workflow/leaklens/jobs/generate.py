from pathlib import Path
from typing import Any

from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.inference.card import ModelCard
from leaklens.inference.fetch import model_folders
from leaklens.inference.generate import generate
from leaklens.kinds import KINDS
from leaklens.storage.checkpoint import Checkpoint
from leaklens.storage.schemas import GENERATIONS, PROMPTS


def run(
    prompts: Path,
    model: Path,
    card: Path,
    settings: GenerateSettings,
    runtime: Runtime,
    generations: Path,
) -> dict[str, Any]:
    pinned = ModelCard.model_validate_json(card.read_text())
    folder = model_folders(str(model), pinned)
    frame, notes = generate(
        PROMPTS.read(prompts), folder, settings, runtime, Checkpoint(generations)
    )
    private = KINDS[settings.kind].personal or settings.context_tokens is not None
    GENERATIONS.write(frame, generations, private=private)
    return {**notes, "model_commit": pinned.commit, "weights": pinned.weights}
