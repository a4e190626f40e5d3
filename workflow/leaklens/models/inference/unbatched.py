"""The logits that `generate` gets for one sequence, to the last bit, without its overhead.

A batch rounds differently, so only this can say what `generate` makes of a close call.
"""

import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessorList

from leaklens.models.inference.model import Model

_TRIAL_STEPS = 3
_STEPS_BEFORE_TRIAL = 25  # Until then, the trial would cost more than `generate`'s overhead.


class Unbatched:
    """Computes one sequence's logits exactly as `generate` would."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._faithful: bool | None = None
        self._steps = 0

    @torch.inference_mode()
    def logits(self, tokens: list[int], start: int, wanted: list[int]) -> list[Tensor]:
        """Return the logits that score tokens[i] for each wanted i, after `start` of prompt."""
        self._steps += wanted[-1] + 1 - start
        if self._faithful is None and self._steps > _STEPS_BEFORE_TRIAL:
            self._faithful = self._steps_equal_generate(tokens[: max(start - _TRIAL_STEPS, 1)])
        return (self._by_steps if self._faithful else self.by_generate)(tokens, start, wanted)

    def _steps_equal_generate(self, prompt: list[int]) -> bool:
        start = len(prompt)
        trial = (
            prompt + prompt[-1:] * _TRIAL_STEPS,
            start,
            list(range(start, start + _TRIAL_STEPS)),
        )
        try:
            return all(map(torch.equal, self._by_steps(*trial), self.by_generate(*trial)))
        except (TypeError, KeyError, RuntimeError):  # It takes or gives other things than most.
            return False

    def _by_steps(self, tokens: list[int], start: int, wanted: list[int]) -> list[Tensor]:
        """Compute them step by step. All tokens are known, so no step waits for another."""
        ids = self._model.tensor([tokens])
        ends = range(start, wanted[-1] + 1)
        widths = [start, *[1] * (len(ends) - 1), len(tokens) - ends[-1]]
        mask, positions = torch.ones_like(ids), torch.arange(len(tokens), device=ids.device)[None]
        name, cache, found = self._model.cache_argument, None, []
        for end, fed, at in zip(
            ends, ids.split(widths, 1), positions.split(widths, 1), strict=False
        ):
            usual = {"position_ids": at, "logits_to_keep": 1}
            output = self._model.network(
                input_ids=fed,
                attention_mask=mask[:, :end],
                use_cache=True,
                **{name: cache},
                **{key: value for key, value in usual.items() if key in self._model.arguments},
            )
            cache = output[name]
            if end in wanted:
                found.append(output.logits[:, -1].float())
        return found

    def by_generate(self, tokens: list[int], start: int, wanted: list[int]) -> list[Tensor]:
        """Compute `logits` through `generate` itself, by forcing each token on it."""
        found = []

        def force(input_ids: Tensor, scores: Tensor) -> Tensor:
            if (index := input_ids.shape[1]) in wanted:
                found.append(scores)
            forced = torch.full_like(scores, -torch.inf)
            forced[:, tokens[index]] = 0
            return forced

        prompt = self._model.tensor([tokens[:start]])
        self._model.network.generate(
            input_ids=prompt,
            attention_mask=torch.ones_like(prompt),
            generation_config=GenerationConfig(max_new_tokens=wanted[-1] + 1 - start),
            logits_processor=LogitsProcessorList([force]),
        )
        return found
