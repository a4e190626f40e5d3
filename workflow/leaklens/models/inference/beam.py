"""Beam search, by transformers, in batches of equally long prompts."""

import logging
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import groupby

import torch

from leaklens.config import GenerateSettings
from leaklens.models.inference.engine import Engine
from leaklens.models.inference.failures import if_it_fits, too_large
from leaklens.models.inference.plain import continue_plainly

log = logging.getLogger(__name__)

CPU_BEAMS, GPU_BEAMS = 64, 512


def search_beams(
    engine: Engine, prompts: list[list[int]], settings: GenerateSettings
) -> Iterator[dict[int, list[int]]]:
    """Yield, batch by batch, the best beam's new tokens by the prompt's index."""
    beams = engine.batch_size or (GPU_BEAMS if engine.model.gpus else CPU_BEAMS)
    most = max(beams // settings.decoding.beams, 1) if engine.fast else 1
    order = sorted(range(len(prompts)), key=lambda index: -len(prompts[index]))
    for _, equally_long in groupby(order, key=lambda index: len(prompts[index])):
        waiting = list(equally_long)
        while batch := waiting[:most]:
            found = if_it_fits(partial(_search, engine, [prompts[at] for at in batch], settings))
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
) -> list[list[int]]:
    with engine.kernels.switched_on() if engine.fast else nullcontext():
        return continue_plainly(engine.model, prompts, settings)
