"""Reading logits: the best token and its lead, seeded sampling, and log-probabilities."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from leaklens.settings import seeded_rank


def best_tokens(scores: Tensor) -> tuple[list[int], list[float]]:
    """Each row's best token, and its lead over the second best."""
    top, best = scores.max(dim=-1, keepdim=True)
    scores.scatter_(1, best, -torch.inf)
    lead = top[:, 0] - scores.amax(dim=-1)
    scores.scatter_(1, best, top)
    return best[:, 0].tolist(), lead.tolist()


def log_probabilities(logits: Tensor, rows: list[int], tokens: list[int]) -> list[float]:
    """The natural logarithm of the probability of tokens[i] in logits[rows[i]]."""
    if not rows:
        return []
    distinct, inverse = torch.tensor(rows, device=logits.device).unique(return_inverse=True)
    return logits[distinct].log_softmax(dim=-1)[inverse, tokens].tolist()


def with_sampling_noise(
    logits: Tensor, sequences: Sequence[Sequence[int]], seed: int, temperature: float
) -> Tensor:
    """Scores whose maximum is a draw from softmax(logits / temperature), by Gumbel's trick.

    A row's noise follows from the seed and its tokens so far, so no batch, restart or device
    changes a draw.
    """
    noise = np.empty(logits.shape, dtype=np.float32)
    for row, tokens in zip(noise, sequences, strict=True):
        generator = np.random.Generator(np.random.PCG64(seeded_rank(seed, list(tokens))))
        generator.standard_exponential(dtype=np.float32, out=row)
    # In float32 a draw can be exactly 0, whose logarithm would win whatever the logit.
    exponential = torch.from_numpy(noise).to(logits.device).clamp_(min=2.0**-24)
    return logits - temperature * exponential.log_()
