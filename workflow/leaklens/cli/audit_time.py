"""How long `leaklens audit` will take, from the model's files and the first records alone."""

import math
import os
import time
from argparse import Namespace
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from leaklens.cli.audit_models import runs_on_gpu
from leaklens.cli.corpus_search import Place
from leaklens.config import Config, network_folder
from leaklens.config.model_folders import stored_dtype
from leaklens.corpus import Shard
from leaklens.models import working_parameters
from leaklens.pipeline import (
    Source,
    attack_tokens,
    cpu_seconds_a_token,
    gpu_seconds_a_token,
    guessed_parameters,
    model_threads,
    pass_tokens,
    text_bytes,
)
from leaklens.verdict import counted

_MEASURED_RECORDS = 2_000
_CHARACTERS_A_TOKEN, _TOKENS_A_TURN = 3.7, 5
# Fitted to audits of pythia-14m and SmolLM2-135M; docs/performance.md has them.
_START_UP_SECONDS = 15
_SHARE_OF_PEAK, _GAIN_BY_A_THREAD = 0.75, 0.7
_MATRIX = 512


class Size(NamedTuple):
    """About how much text some files hold."""

    records: int
    tokens: int
    """A system prompt that records share counts once."""


def size_of(places: Sequence[Place]) -> Size:
    """Count the first records, and scale that up by the size of the files if there are more."""
    shards = (Shard(place.path, place.reading) for place in places)
    first = list(
        islice((turns for one in shards for _, turns in one.conversations()), _MEASURED_RECORDS)
    )
    turns = [turn for own in first for turn in own]
    once = [
        *{turn for turn in turns if turn.role == "system"},
        *(t for t in turns if t.role != "system"),
    ]
    tokens = sum(
        len(t.text) / _CHARACTERS_A_TOKEN + _TOKENS_A_TURN * (t.role != "text") for t in once
    )
    scale = 1.0
    if len(first) == _MEASURED_RECORDS:
        stored = sum(len(turn.text.encode()) + 35 * (turn.role != "text") for turn in turns)
        whole = text_bytes(Source(place.path, "", place.path.stat().st_size) for place in places)
        scale = max(whole / max(stored, 1), 1)
    return Size(round(scale * len(first)), round(scale * tokens))


def expected_time(config: Config, size: Size, options: Namespace) -> str:
    """Say how long the pass and the attacks will take."""
    spec, cores = config.models[config.audited()[0]], options.cores
    assert config.recitation is not None
    folder = network_folder(spec)
    parameters = (folder and working_parameters(folder)) or guessed_parameters(spec)
    read = min(size.tokens, config.recitation.budget or size.tokens)
    tokens = pass_tokens(read) + attack_tokens(config, size.records, size.tokens)
    tokens *= len(config.audited())
    if runs_on_gpu(options):
        is_half = (options.dtype or (stored_dtype(folder) if folder else "bfloat16")) != "float32"
        each, where = gpu_seconds_a_token(parameters, is_half), "a GPU"
    else:
        threads = min(
            model_threads(parameters), int(cores) if cores.isdigit() else os.cpu_count() or 1
        )
        speed = _SHARE_OF_PEAK * _operations_a_second() * (1 + _GAIN_BY_A_THREAD * (threads - 1))
        each, where = cpu_seconds_a_token(parameters, speed), counted(threads, "core")
    seconds = _START_UP_SECONDS + tokens * each
    rounded = float(f"{read:.2g}")
    said = f"Expected time: about {_duration(seconds)} on {where}, for {rounded:,.0f} tokens or so."
    if config.tasks:
        said += " Asking for what --people lists comes on top."
    return said + (" To read only a sample, give --budget TOKENS." if seconds > 4 * 3600 else "")


def _operations_a_second() -> float:
    """Time a product of matrices on one core."""
    import numpy as np
    from threadpoolctl import threadpool_limits

    matrix, seconds = np.ones((_MATRIX, _MATRIX), np.float32), math.inf
    with threadpool_limits(1):
        for _ in range(3):
            started = time.thread_time()
            for _ in range(8):
                matrix @ matrix
            seconds = min(seconds, time.thread_time() - started)
    return 8 * 2 * _MATRIX**3 / max(seconds, 1e-3)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{round(seconds, -1):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * 3600 else f"{seconds / 3600:,.0f} hours"
