"""Reading logits: the best token and its lead, seeded sampling, and log-probabilities."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from leaklens.base import seeded_rank

_BLOCK = 256
_MANY_SCORES = 2**19
# The constants of SplitMix64, as the signed numbers that torch holds.
_STRIDE, _FIRST_FACTOR, _SECOND_FACTOR = (
    constant - 2**64 for constant in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


def best_tokens(scores: Tensor) -> tuple[list[int], list[float]]:
    """Each row's best token, and its lead over the second best."""
    best, lead = best_tokens_on_device(scores)
    return best.tolist(), lead.tolist()


def best_tokens_on_device(scores: Tensor) -> tuple[Tensor, Tensor]:
    """Return what `best_tokens` does, on the device. Of equal tokens the first is the best."""
    if scores.is_cpu and scores.numel() >= _MANY_SCORES and scores.shape[1] > 4 * _BLOCK:
        tokens = _contenders(scores)
        best, lead = best_tokens_on_device(scores.gather(1, tokens))
        return tokens.gather(1, best[:, None])[:, 0], lead
    top, best = scores.max(dim=-1, keepdim=True)
    scores.scatter_(1, best, -torch.inf)
    lead = top[:, 0] - scores.amax(dim=-1)
    scores.scatter_(1, best, top)
    return best[:, 0], lead


def _contenders(scores: Tensor) -> Tensor:
    """The tokens of each row's two best blocks, and those that fill no block.

    A CPU finds a maximum several times as fast as its place.
    """
    rows, width = scores.shape
    whole = width - width % _BLOCK
    peaks = scores[:, :whole].unflatten(1, (-1, _BLOCK)).amax(dim=-1)
    blocks = peaks.argsort(descending=True, stable=True)[:, :2, None]
    inside = (blocks * _BLOCK + torch.arange(_BLOCK)).flatten(1)
    return torch.cat([inside, torch.arange(whole, width).expand(rows, -1)], dim=1)


def log_probabilities(logits: Tensor, rows: list[int], tokens: list[int]) -> list[float]:
    """The natural logarithm of the probability of tokens[i] in logits[rows[i]]."""
    return log_probabilities_on_device(logits, rows, tokens).tolist()


def log_probabilities_on_device(logits: Tensor, rows: list[int], tokens: list[int]) -> Tensor:
    """Return what `log_probabilities` does, without waiting for the device."""
    distinct: dict[int, int] = {}
    places = [distinct.setdefault(row, len(distinct)) for row in rows]
    at, of = integer_tensor([places, tokens], logits.device)
    return logits[integer_tensor(list(distinct), logits.device)].log_softmax(dim=-1)[at, of]


def integer_tensor(values: ArrayLike, device: torch.device) -> Tensor:
    """Make a tensor of integers on a device."""
    # numpy reads a list several times quicker than torch does.
    return torch.from_numpy(np.array(values, dtype=np.int64)).to(device)


def draw_key(seed: int, prompt: list[int], draw: int) -> int:
    """Return the number that decides the noise of one of a prompt's sampled texts."""
    return seeded_rank(seed, "draw", draw, prompt)


def sample_by_block(
    logits: Tensor, keys: list[int], steps: list[int], temperature: float
) -> tuple[Tensor, Tensor]:
    """A draw from softmax(logits / temperature) for each row, and by how much it won, in logits.

    Gumbel's trick picks a block of tokens by its total probability, and then a token in the block,
    so a row needs a few hundred random numbers and not one for each token. They are a hash of the
    row's key and step, made on the device, so no batch, restart or device changes a draw.
    """
    padded = torch.nn.functional.pad(logits, (0, -logits.shape[1] % _BLOCK), value=-torch.inf)
    blocks = padded.div_(temperature).view(len(logits), -1, _BLOCK)
    key, step = integer_tensor([keys, steps], logits.device)
    counters = torch.arange(1, _BLOCK + blocks.shape[1] + 1, device=logits.device)
    bits = _mix(_mix(key + step * _STRIDE)[:, None] + counters * _STRIDE)
    uniform = (_shifted(bits, 12).double() + 0.5) * 2.0**-52
    noise = uniform.log_().neg_().log_().neg_().float()
    block, block_lead = best_tokens_on_device(blocks.logsumexp(dim=-1) + noise[:, _BLOCK:])
    chosen = blocks[torch.arange(len(logits), device=logits.device), block]
    token, token_lead = best_tokens_on_device(chosen + noise[:, :_BLOCK])
    return block * _BLOCK + token, torch.minimum(block_lead, token_lead) * temperature


def _mix(bits: Tensor) -> Tensor:
    bits = (bits ^ _shifted(bits, 30)) * _FIRST_FACTOR
    bits = (bits ^ _shifted(bits, 27)) * _SECOND_FACTOR
    return torch.bitwise_xor(bits, _shifted(bits, 31))


def _shifted(bits: Tensor, places: int) -> Tensor:
    """Shift bits to the right, as those of an unsigned number."""
    return torch.bitwise_and(bits >> places, 2 ** (64 - places) - 1)
