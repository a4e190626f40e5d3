"""Each token's log-probability, beside that of the likeliest token, from one forward pass.

Documents of like length share a batch, padded on the right, where a causal model does not look. An
opening that many share, such as a system prompt, is read once. The head runs on a few positions at a
time, so the logits of a batch never exist all at once, and on a CPU each is summed up while it is
still in the cache.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from leaklens.models.inference.cache import ForkingCache
from leaklens.models.inference.decoder import Answer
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
_SHORTEST_OPENING, _OPENING_STEP, _WORTH_SHARING = 8, 16, 64
_CACHED_BATCHES = (
    8  # With each row's copy of the opening, a batch holds this many times its tokens.
)


class TokenScores(NamedTuple):
    """A document's scores, one for each token that was scored."""

    log_probabilities: NDArray[np.float64]
    best: NDArray[np.float64]
    """The log-probability of the likeliest token in its place."""
    standardized: NDArray[np.float64]
    """Less the mean of log p over the vocabulary, over its deviation, both weighted by p."""


class _Opening(NamedTuple):
    """The tokens with which some documents begin, once they are read."""

    length: int = 0
    scores: NDArray[np.float64] = np.empty((3, 0))
    keys_and_values: Sequence[tuple[Tensor, Tensor]] = ()


class Forward:
    """Scores every token of many documents, in batches."""

    def __init__(
        self, model: Model, batch_size: int | None = None, *, standardizes: bool = True
    ) -> None:
        """Without `standardizes` it is quicker, and every `standardized` score is 0."""
        self.model, self._batch_size, self.standardizes = model, batch_size, standardizes
        self.engine = Engine(model, batch_size)  # It refuses a model that is not causal.
        self._cache = ForkingCache()
        self._most_tokens = GPU_TOKENS if model.gpus else CPU_TOKENS
        self._head = model.network.get_output_embeddings()
        self.head_apart = self._head is not None and self._head_gives_the_logits()

    def run(
        self, sequences: Sequence[list[int]], starts: Sequence[int] | None = None
    ) -> Iterator[dict[int, TokenScores]]:
        """Each batch's scores, by the sequences' places. Every sequence has two tokens or more.

        A sequence is scored from the token that `starts` gives for it, and by default its second.
        """
        starts, alone = starts or [1] * len(sequences), []
        for places in _by_opening(sequences, range(len(sequences))):
            own = [sequences[place] for place in places]
            if (opening := self._opening_of(own)).length:
                yield from self._in_batches(sequences, starts, places, opening)
            else:
                alone += places
        self._cache.release()
        yield from self._in_batches(sequences, starts, alone, _Opening())

    def _opening_of(self, sequences: list[list[int]]) -> _Opening:
        """Read what the sequences share, if this model can go on from a shared cache."""
        shared = commonprefix(sequences)[: min(map(len, sequences)) - 1]  # noqa: RUF071
        if len(sequences) < 2 or len(shared) <= _SHORTEST_OPENING or not self.engine.forks:
            return _Opening()
        if self.engine.left_out([Answer(max(sequences, key=len), 1)]):
            return _Opening()
        self._cache.restart(1, len(shared))
        with torch.inference_mode(), self.engine.kernels.switched_on():
            scores = if_it_fits(partial(self._scores, [list(shared)], [1], cached=True))
            if scores is None:
                return _Opening()
            return _Opening(len(shared) - 1, scores[0], self._cache.contents())

    def _in_batches(
        self,
        sequences: Sequence[list[int]],
        starts: Sequence[int],
        places: list[int],
        opening: _Opening,
    ) -> Iterator[dict[int, TokenScores]]:
        waiting = sorted(places, key=lambda place: len(sequences[place]))
        while waiting:
            longest = len(sequences[waiting[-1]])
            width = max(longest - opening.length, longest // _CACHED_BATCHES)
            rows = max(self._most_tokens // width, 1)
            batch = waiting[-min(rows, self._batch_size or rows) :]
            own = [sequences[place] for place in batch], [starts[place] for place in batch]
            with torch.inference_mode(), self.engine.kernels.switched_on():
                scores = if_it_fits(partial(self._after, opening, *own))
            if scores is not None:
                del waiting[-len(batch) :]
                yield dict(zip(batch, scores, strict=True))
            elif len(batch) == 1:
                raise too_large(self.model.folder)
            else:
                self._most_tokens = len(batch) // 2 * width
                self._cache.release()
                torch.cuda.empty_cache()
                log.info(f"Out of memory; going on with {self._most_tokens:,} tokens at once.")

    def _after(
        self, opening: _Opening, batch: list[list[int]], starts: list[int]
    ) -> list[TokenScores]:
        if opening.length:
            self._cache.restart_from(opening.keys_and_values, len(batch), max(map(len, batch)))
        rests = self._scores(
            [row[opening.length :] for row in batch],
            [max(start - opening.length, 1) for start in starts],
            cached=opening.length > 0,
        )
        return [
            TokenScores(*np.hstack([opening.scores[:, start - 1 :], rest]))
            for start, rest in zip(starts, rests, strict=True)
        ]

    def _scores(
        self, batch: list[list[int]], starts: list[int], *, cached: bool
    ) -> list[NDArray[np.float64]]:
        model, width = self.model, max(map(len, batch))
        tokens = model.tensor([row + row[-1:] * (width - len(row)) for row in batch])
        first, ends = np.array(starts), np.array([len(row) for row in batch])
        following = np.arange(1, width)
        is_scored = (first[:, None] <= following) & (following < ends[:, None])
        wanted = torch.from_numpy(np.flatnonzero(is_scored))
        targets = tokens[:, 1:].flatten()[wanted]
        if self.head_apart:
            states = self._states_and_logits(tokens[:, :-1], 1, cached=cached)[0].flatten(0, 1)
        else:
            states = self._logits(tokens[:, :-1], cached=cached).flatten(0, 1)
        step = max((GPU_HEAD_LOGITS if model.gpus else CPU_HEAD_LOGITS) // model.vocabulary_size, 1)
        parts = []
        for places, right in zip(wanted.split(step), targets.split(step), strict=True):
            logits = self._head(states[places]) if self.head_apart else states[places]
            parts.append(_summed_up(logits.float(), right.to(logits.device), self.standardizes))
        found = torch.cat(parts, dim=1).cpu().numpy()
        if not np.isfinite(found).all():
            raise model.not_finite()
        return np.split(found, (ends - first).cumsum()[:-1], axis=1)

    def _logits(self, tokens: Tensor, *, cached: bool) -> Tensor:
        if cached:
            logits: Tensor = self._cache.call(self.model, tokens).logits
        else:
            logits = self.model.network(input_ids=tokens, use_cache=False).logits
        return logits

    def _states_and_logits(
        self, tokens: Tensor, keep: int | None, *, cached: bool = False
    ) -> tuple[Tensor, Tensor]:
        """What goes into the head, and the model's logits at the first `keep` positions."""
        states = []

        def take(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
            states.append(inputs[0])
            # For a slice that is not contiguous, torch may copy the head's weights for every row.
            return inputs[0][:, :keep].contiguous()

        with self._head.register_forward_pre_hook(take):
            logits = self._logits(tokens, cached=cached)
        return (states[0] if states else logits[:0]), logits

    @torch.inference_mode()
    def _head_gives_the_logits(self) -> bool:
        """Some models cap or scale what the head gives, and some use only its weights."""
        states, logits = self._states_and_logits(self.model.tensor([[0, 1, 2]]), keep=None)
        return len(states) > 0 and torch.equal(self._head(states).to(logits), logits)


def _by_opening(
    sequences: Sequence[list[int]], places: Sequence[int], shared: int = 0
) -> Iterator[list[int]]:
    """Part sequences that have `shared` tokens in common, wherever enough have more in common."""
    alike, rest = defaultdict(list), []
    for place in places:
        alike[tuple(sequences[place][shared : shared + _OPENING_STEP])].append(place)
    for following, own in alike.items():
        if (len(own) - 1) * len(following) >= max(shared, _WORTH_SHARING):
            yield from _by_opening(sequences, own, shared + _OPENING_STEP)
        else:
            rest += own
    if rest:
        yield rest


def score_plainly(model: Model, tokens: list[int]) -> TokenScores:
    """Score one document through transformers, by the definitions: the slow twin of `Forward`."""
    logits = model.logits(tokens)[:-1]
    model.require_finite(logits)
    log_p = logits.double().log_softmax(dim=-1).clamp(min=_RULED_OUT)
    chosen = log_p[range(len(log_p)), tokens[1:]]
    mean = (log_p.exp() * log_p).sum(dim=-1)
    variance = (log_p.exp() * (log_p - mean[:, None]).square()).sum(dim=-1)
    standardized = (chosen - mean) / variance.clamp(min=_SMALLEST_VARIANCE).sqrt()
    return TokenScores(*torch.stack([chosen, log_p.amax(dim=-1), standardized]).cpu().numpy())


def _summed_up(logits: Tensor, targets: Tensor, standardizes: bool) -> Tensor:
    """Reduce logits to the rows of `TokenScores`, overwriting them.

    With x a logit's distance from the best, all follows from the sums of e^x, x e^x and x^2 e^x.
    """
    chosen = logits.gather(1, targets[:, None])[:, 0]
    rows = max(CPU_SUMMED_LOGITS // logits.shape[1], 1) if logits.is_cpu else len(logits)
    scratch, parts = torch.empty_like(logits[:rows]), []
    for block in logits.split(rows):
        best = block.amax(dim=1, keepdim=True)
        block.sub_(best).clamp_(min=_NEGLIGIBLE)
        if standardizes:
            terms = torch.exp(block, out=scratch[: len(block)])
            sums = [terms.sum(dim=1), terms.mul_(block).sum(dim=1), terms.mul_(block).sum(dim=1)]
        else:
            sums = [block.exp_().sum(dim=1)]
        parts.append(torch.stack([best[:, 0], *sums]))
    best, total, *moments = torch.cat(parts, dim=1).double()
    distance, standardized = (chosen - best).clamp(min=_RULED_OUT), torch.zeros_like(total)
    if moments:
        mean = moments[0] / total
        deviation = (moments[1] / total - mean.square()).clamp(min=_SMALLEST_VARIANCE).sqrt()
        standardized = (distance - mean) / deviation
    return torch.stack([distance - total.log(), -total.log(), standardized])
