from pathlib import Path
from typing import Any

from leaklens.config.inference import GenerateSettings, Runtime, Server
from leaklens.inference.backend import open_backend
from leaklens.inference.card import ModelCard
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
    server: Server | None = None,
    private: bool = False,
) -> dict[str, Any]:
    pinned = ModelCard.model_validate_json(card.read_text())
    backend = open_backend(str(model), pinned, settings.dtype, runtime, server)
    frame, notes = backend.generate(PROMPTS.read(prompts), settings, Checkpoint(generations))
    private = private or KINDS[settings.kind].personal or settings.context_tokens is not None
    GENERATIONS.write(frame, generations, private=private)
    return {**notes, "model_commit": pinned.commit, "weights": pinned.weights}
