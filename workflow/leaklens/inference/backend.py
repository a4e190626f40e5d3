"""A model to ask, whether it runs in this process or behind a server."""

from typing import Any, Protocol

import polars as pl

from leaklens.config.inference import Dtype, GenerateSettings, Runtime, Server
from leaklens.inference.card import ModelCard
from leaklens.inference.fetch import _fetch_tokenizer_part, model_folder, model_folders
from leaklens.storage.checkpoint import Checkpoint


class Backend(Protocol):
    def generate(
        self,
        prompts: pl.DataFrame,
        settings: GenerateSettings,
        checkpoint: Checkpoint | None = None,
    ) -> tuple[pl.DataFrame, dict[str, Any]]:
        """A GENERATIONS frame for a PROMPTS frame, and notes on how it was made."""


def open_backend(
    path: str, card: ModelCard, dtype: Dtype, runtime: Runtime, server: Server | None = None
) -> Backend:
    """Each back end imports its own libraries only: a served model needs no torch."""
    if server is not None:
        from leaklens.inference.served import ServedModel

        tokenizer = model_folder(card.tokenizer.path, card.tokenizer) if card.tokenizer else None
        return ServedModel(server, path, tokenizer)
    from leaklens.inference.generate import LocalModel

    return LocalModel(model_folders(path, card), dtype, runtime)


def served_card(server: Server, name: str, tokenizer: str | None = None) -> ModelCard:
    """Only a served model's tokenizer can be pinned. Beyond that, this shows that it answers."""
    from leaklens.inference.served import ServedModel

    ServedModel(server, name).try_out()
    part = None
    if tokenizer is not None:
        from leaklens.inference.tokenizer import Tokenizer

        folder, part = _fetch_tokenizer_part(tokenizer)
        Tokenizer(folder)  # Raises what would stop a job.
    return ModelCard(
        commit=None, files={}, weights={}, parameters=0, tokenizer=part, endpoint=server.endpoint
    )
