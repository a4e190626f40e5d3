from pathlib import Path
from typing import Any

import polars as pl

from leaklens.attacks import Described, restored
from leaklens.attacks.base import CouldNotRun, NotApplicable
from leaklens.attacks.target import Target
from leaklens.base.storage.schemas import GENERATIONS, PROMPTS
from leaklens.config.inference import GenerateSettings, Runtime, Server
from leaklens.config.prompts import Prompt
from leaklens.items.kinds import KINDS
from leaklens.models.inference.card import ModelCard


def run(
    prompts: Path,
    model: Path,
    card: Path,
    settings: GenerateSettings,
    runtime: Runtime,
    generations: Path,
    server: Server | None = None,
    private: bool = False,
    attack: Described | None = None,
    obstacle: str | None = None,
    retained: list[Path] | None = None,
) -> dict[str, Any]:
    pinned = ModelCard.model_validate_json(card.read_text())
    target = Target(model, pinned, settings, runtime, generations, server, retained or ())
    frame = pl.Schema(GENERATIONS.columns).to_frame()
    noted, causes = PROMPTS.notes(prompts), (CouldNotRun.NOTE, NotApplicable.NOTE)
    notes = {name: noted[name] for name in causes if name in noted}
    notes = notes or ({CouldNotRun.NOTE: obstacle} if obstacle else {})
    try:
        if not notes and (len(asked := PROMPTS.read(prompts)) or not attack):
            frame, notes = restored(attack, Prompt()).answers(target, asked)
    except CouldNotRun as cause:
        notes = {cause.NOTE: str(cause)}
    private = private or KINDS[settings.kind].personal or settings.context_tokens is not None
    GENERATIONS.write(frame, generations, private=private, notes=notes if attack else None)
    target.remove_checkpoints()
    notes.pop("given", None)
    return {**notes, "model_commit": pinned.commit, "weights": pinned.weights}
