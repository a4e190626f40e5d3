"""A model to ask, whether it runs in this process or behind a server."""

import logging
import sys
from logging.handlers import BufferingHandler
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import polars as pl

from leaklens.base import content_key, require_extra
from leaklens.base.storage import Checkpoint
from leaklens.config import Dtype, GenerateSettings, Runtime, Server
from leaklens.models.inference.card import ModelCard, Part
from leaklens.models.inference.fetch import fetch_tokenizer_part, model_folder, model_folders

if TYPE_CHECKING:
    from leaklens.models.inference.served import ServedModel


class Backend(Protocol):
    """What every model can do, local or served: answer a table of prompts."""

    def generate(
        self,
        prompts: pl.DataFrame,
        settings: GenerateSettings,
        checkpoint: Checkpoint | None = None,
    ) -> tuple[pl.DataFrame, dict[str, Any]]:
        """Return a GENERATIONS frame for a PROMPTS frame, and notes on how it was made."""


class _Kept(NamedTuple):
    backend: Backend
    size: int
    said: list[logging.LogRecord]


_KEPT: dict[str, _Kept] = {}
_BYTES_A_PARAMETER = 8  # In float32, with the packed copy.
_MOST_BYTES_KEPT = 16 * 2**30


def open_backend(
    path: str, card: ModelCard, dtype: Dtype, runtime: Runtime, server: Server | None = None
) -> Backend:
    """Load a local model, or connect to a served one.

    Each back end imports its own libraries only: a served model needs no torch.
    """
    if server is not None:
        return open_served(server, path, card.tokenizer)
    from leaklens.models.inference.generate import LocalModel

    # Taken out, so that a job which opens a model twice gets two.
    if kept := _KEPT.pop(_key(path, card, dtype, runtime), None):
        import torch

        torch.set_num_threads(runtime.threads)
        for record in kept.said:
            logging.getLogger(record.name).handle(record)
        return kept.backend
    return LocalModel(model_folders(path, card), dtype, runtime)


def open_served(server: Server, name: str, tokenizer: Part | None = None) -> "ServedModel":
    """Connect to a served model."""
    require_extra("served")
    from leaklens.models.inference.served import ServedModel

    return ServedModel(server, name, model_folder(tokenizer.path, tokenizer) if tokenizer else None)


def keep_loaded(path: str, card: ModelCard, dtype: Dtype, runtime: Runtime) -> None:
    """Load a model on the CPU, for the forks of this process to open.

    The one that was wanted longest ago makes room, and a model that would fill much of the memory
    is not kept.
    """
    import psutil

    key = _key(path, card, dtype, runtime)
    if key in _KEPT:
        _KEPT[key] = _KEPT.pop(key)
        return
    size = card.parameters * _BYTES_A_PARAMETER
    held = sum(kept.size for kept in _KEPT.values())
    room = min((psutil.virtual_memory().available + held) // 4, _MOST_BYTES_KEPT)
    if size > room:
        return
    while size + sum(kept.size for kept in _KEPT.values()) > room:
        del _KEPT[next(iter(_KEPT))]
    # What loading has to say belongs in the log of each job.
    library, listener = logging.getLogger("leaklens"), BufferingHandler(sys.maxsize)
    level = library.level
    library.addHandler(listener)
    library.setLevel(logging.INFO)
    try:
        backend = open_backend(path, card, dtype, runtime.model_copy(update={"threads": 1}))
    finally:
        library.removeHandler(listener)
        library.setLevel(level)
    _KEPT[key] = _Kept(backend, size, listener.buffer)


def _key(path: str, card: ModelCard, dtype: Dtype, runtime: Runtime) -> str:
    return content_key(path, card, dtype, runtime.device, runtime.gpus, runtime.batch_size)


def served_card(server: Server, name: str, tokenizer: str | None = None) -> ModelCard:
    """Check that a served model answers, and describe it. Only its tokenizer can be pinned."""
    open_served(server, name).try_out()
    part = None
    if tokenizer is not None:
        from leaklens.models.inference.tokenizer import Tokenizer

        folder, part = fetch_tokenizer_part(tokenizer)
        Tokenizer(folder)  # Raises what would stop a job.
    return ModelCard(
        commit=None, files={}, weights={}, parameters=0, tokenizer=part, endpoint=server.endpoint
    )
