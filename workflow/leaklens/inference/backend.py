"""A model to ask, whether it runs in this process or behind a server."""

from typing import Any, Protocol

import polars as pl

from leaklens.config.inference import Dtype, GenerateSettings, Runtime, Server
from leaklens.inference.card import ModelCard
from leaklens.inference.fetch import model_folders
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

        return ServedModel(server, path)
    from leaklens.inference.generate import LocalModel

    return LocalModel(model_folders(path, card), dtype, runtime)


def served_card(server: Server, name: str) -> ModelCard:
    """Nothing of a served model can be pinned, so this only shows that it answers."""
    from leaklens.inference.served import ServedModel

    ServedModel(server, name).try_out()
    return ModelCard(commit=None, files={}, weights={}, parameters=0, endpoint=server.endpoint)
