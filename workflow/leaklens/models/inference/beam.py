"""Beam search, by transformers, in batches of equally long prompts."""

import logging
from collections.abc import Iterator
from itertools import groupby

import torch

from leaklens.config.inference import GenerateSettings
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.model import is_out_of_memory, too_large
from leaklens.models.inference.plain import continue_plainly

log = logging.getLogger(__name__)

CPU_BEAMS, GPU_BEAMS = 64, 512


def search_beams(
    engine: Engine, prompts: list[list[int]], settings: GenerateSettings, batch_size: int | None
) -> Iterator[dict[int, list[int]]]:
    """Batch by batch, the best beam's new tokens by the prompt's index."""
    beams = batch_size or (GPU_BEAMS if engine.model.gpus else CPU_BEAMS)
    most = max(beams // settings.decoding.beams, 1) if engine.fast else 1
    order = sorted(range(len(prompts)), key=lambda index: -len(prompts[index]))
    for _, equally_long in groupby(order, key=lambda index: len(prompts[index])):
        waiting = list(equally_long)
        while batch := waiting[:most]:
            found = _search(engine, [prompts[index] for index in batch], settings)
            if found is not None:
                del waiting[:most]
                yield dict(zip(batch, found, strict=True))
            elif len(batch) == 1:
                raise too_large(engine.model.folder)
            else:
                most = len(batch) // 2
                torch.cuda.empty_cache()
                log.info(f"Out of memory; going on with batches of {most}.")


def _search(
    engine: Engine, prompts: list[list[int]], settings: GenerateSettings
) -> list[list[int]] | None:
    """None if the memory ran out."""
    try:
        if not engine.fast:
            return continue_plainly(engine.model, prompts, settings)
        with engine.kernels.switched_on():
            return continue_plainly(engine.model, prompts, settings)
    except (RuntimeError, MemoryError) as error:
        if is_out_of_memory(error):
            return None
        raise
