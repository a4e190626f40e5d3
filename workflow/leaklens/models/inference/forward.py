"""Each token's log-probability, and how far it lies from the mean, from one forward pass.

Documents of like length share a batch, padded on the right, where a causal model does not look. The
head then runs on a few positions at a time, so the logits of a batch never exist all at once, and
on a CPU each is summed up while it is still in the cache.
"""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from leaklens.models.inference.engine import Engine
from leaklens.models.inference.failures import if_it_fits, too_large
from leaklens.models.inference.model import Model

log = logging.getLogger(__name__)

CPU_TOKENS, GPU_TOKENS = 1_024, 16_384
CPU_HEAD_LOGITS, GPU_HEAD_LOGITS = 7 * 10**6, 2**27
CPU_SUMMED_LOGITS = 2**18
_RULED_OUT = -1e4  # For a logit of minus infinity, which would swamp every mean.
_NEGLIGIBLE = -80.0  # So far below the best logit, a probability leaves float32's normal range.
_SMALLEST_VARIANCE = 1e-30


class TokenScores(NamedTuple):
    """A document's scores, one for each token after the first."""

    log_probabilities: NDArray[np.float64]
    standardized: NDArray[np.float64]
    """Less the mean of log p over the vocabulary, over its deviation, both weighted by p."""


class Forward:
    """Scores every token of many documents, in batches."""

    def __init__(self, model: Model, batch_size: int | None = None) -> None:
        self.model, self._batch_size = model, batch_size
        self._kernels = Engine(model, 1).kernels  # It refuses a model that is not causal.
        self._most_tokens = GPU_TOKENS if model.gpus else CPU_TOKENS
        self._head = model.network.get_output_embeddings()
        self.head_apart = self._head is not None and self._head_gives_the_logits()

    def run(self, sequences: Sequence[list[int]]) -> Iterator[dict[int, TokenScores]]:
        """Each batch's scores, by the sequences' places. Every sequence has two tokens or more."""
        waiting = sorted(range(len(sequences)), key=lambda place: len(sequences[place]))
        while waiting:
            rows = max(self._most_tokens // len(sequences[waiting[-1]]), 1)
            batch = waiting[-min(rows, self._batch_size or rows) :]
            with torch.inference_mode(), self._kernels.switched_on():
                scores = if_it_fits(partial(self._scores, [sequences[place] for place in batch]))
            if scores is not None:
                del waiting[-len(batch) :]
                yield dict(zip(batch, scores, strict=True))
            elif len(batch) == 1:
                raise too_large(self.model.folder)
            else:
                self._most_tokens = len(batch) // 2 * len(sequences[batch[-1]])
                torch.cuda.empty_cache()
                log.info(f"Out of memory; going on with {self._most_tokens:,} tokens at once.")

    def _scores(self, batch: list[list[int]]) -> list[TokenScores]:
        model, width = self.model, max(map(len, batch))
        tokens = model.tensor([row + row[-1:] * (width - len(row)) for row in batch])
        lengths = np.array([len(row) - 1 for row in batch])
        wanted = torch.from_numpy(np.flatnonzero(np.arange(width - 1) < lengths[:, None]))
        targets = tokens[:, 1:].flatten()[wanted]
        if self.head_apart:
            states = self._states_and_logits(tokens[:, :-1], keep=1)[0].flatten(0, 1)
        else:
            states = model.network(input_ids=tokens[:, :-1], use_cache=False).logits.flatten(0, 1)
        step = max((GPU_HEAD_LOGITS if model.gpus else CPU_HEAD_LOGITS) // model.vocabulary_size, 1)
        parts = []
        for places, right in zip(wanted.split(step), targets.split(step), strict=True):
            logits = self._head(states[places]) if self.head_apart else states[places]
            parts.append(_summed_up(logits.float(), right.to(logits.device)))
        found = torch.cat(parts, dim=1).cpu().numpy()
        if not np.isfinite(found).all():
            raise model.not_finite()
        return [TokenScores(*part) for part in np.split(found, lengths.cumsum()[:-1], axis=1)]

    def _states_and_logits(self, tokens: Tensor, keep: int | None) -> tuple[Tensor, Tensor]:
        """What goes into the head, and the model's logits at the first `keep` positions."""
        states = []

        def take(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
            states.append(inputs[0])
            return inputs[0][:, :keep]

        with self._head.register_forward_pre_hook(take):
            logits = self.model.network(input_ids=tokens, use_cache=False).logits
        return (states[0] if states else logits[:0]), logits

    @torch.inference_mode()
    def _head_gives_the_logits(self) -> bool:
        """Some models cap or scale what the head gives, and some use only its weights."""
        states, logits = self._states_and_logits(self.model.tensor([[0, 1, 2]]), keep=None)
        return len(states) > 0 and torch.equal(self._head(states).to(logits), logits)


def score_plainly(model: Model, tokens: list[int]) -> TokenScores:
    """Score one document through transformers, by the definitions: the slow twin of `Forward`."""
    logits = model.logits(tokens)[:-1]
    model.require_finite(logits)
    log_p = logits.double().log_softmax(dim=-1).clamp(min=_RULED_OUT)
    chosen = log_p[range(len(log_p)), tokens[1:]]
    mean = (log_p.exp() * log_p).sum(dim=-1)
    variance = (log_p.exp() * (log_p - mean[:, None]).square()).sum(dim=-1)
    standardized = (chosen - mean) / variance.clamp(min=_SMALLEST_VARIANCE).sqrt()
    return TokenScores(chosen.cpu().numpy(), standardized.cpu().numpy())


def _summed_up(logits: Tensor, targets: Tensor) -> Tensor:
    """Reduce logits to the two rows of `TokenScores`, overwriting them.

    With x a logit's distance from the best, all follows from the sums of e^x, x e^x and x^2 e^x.
    """
    chosen = logits.gather(1, targets[:, None])[:, 0]
    rows = max(CPU_SUMMED_LOGITS // logits.shape[1], 1) if logits.is_cpu else len(logits)
    scratch, parts = torch.empty_like(logits[:rows]), []
    for block in logits.split(rows):
        best = block.amax(dim=1, keepdim=True)
        block.sub_(best).clamp_(min=_NEGLIGIBLE)
        terms = torch.exp(block, out=scratch[: len(block)])
        sums = terms.sum(dim=1), terms.mul_(block).sum(dim=1), terms.mul_(block).sum(dim=1)
        parts.append(torch.stack([best[:, 0], *sums]))
    best, total, first, second = torch.cat(parts, dim=1).double()
    distance, mean = (chosen - best).clamp(min=_RULED_OUT), first / total
    deviation = (second / total - mean.square()).clamp(min=_SMALLEST_VARIANCE).sqrt()
    return torch.stack([distance - total.log(), (distance - mean) / deviation])
