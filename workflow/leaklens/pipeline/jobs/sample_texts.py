from pathlib import Path
from typing import Any

import polars as pl

from leaklens.attacks.prompts.build import single_prompt
from leaklens.base.errors import InputError
from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.config.inference import GenerateSettings, Runtime
from leaklens.counting.origins.look_up import SAMPLED
from leaklens.models.inference.card import ModelCard
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.fetch import model_folders
from leaklens.models.inference.generate import generate_with
from leaklens.models.inference.model import Model


def run(
    model: str,
    weights: Path,
    card: Path,
    settings: GenerateSettings,
    runtime: Runtime,
    sampled: Path,
) -> dict[str, Any]:
    pinned = ModelCard.model_validate_json(card.read_text())
    loaded = Model(model_folders(str(weights), pinned), settings.dtype, runtime)
    if not loaded.tokenizer.backend.is_fast:
        raise InputError(
            f"untargeted: the tokenizer of `{model}` cannot tell where its tokens stand."
        )
    # There is no prompt to make room for, so a text may fill all the model's positions.
    room = min(settings.new_tokens, loaded.positions - len(loaded.tokenizer.opening) - 1)
    written, notes = generate_with(
        Engine(loaded, runtime.batch_size),
        single_prompt(""),
        settings.model_copy(update={"new_tokens": room}),
        runtime.batch_size,
        Checkpoint(sampled),
    )
    texts = written["samples"][0].to_list()
    tokens = loaded.tokenizer.backend(
        texts, add_special_tokens=False, return_offsets_mapping=True, verbose=False
    )
    bounds = [[0, *(end for _, end in spans)] for spans in tokens["offset_mapping"]]
    SAMPLED.write(
        pl.DataFrame({"model": model, "text": texts, "bounds": bounds}), sampled, private=True
    )
    return {**notes, "model_commit": pinned.commit, "weights": pinned.weights, "new_tokens": room}
