"""Ordinary training steps: shuffled epochs, and one clipped gradient for each batch."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from numpy.typing import NDArray
from torch.utils.checkpoint import checkpoint
from transformers.modeling_layers import GradientCheckpointingLayer

from leaklens.base import InputError
from leaklens.config import LARGE_MODEL, Training
from leaklens.models.inference.failures import first_line, if_it_fits
from leaklens.models.training.sequences import (
    IGNORED,
    Batch,
    Sequences,
    Tokens,
    batches,
    count_targets,
)

log = logging.getLogger(__name__)

TOKENS_AT_ONCE = 4096
"""A larger batch is taken in parts, so that memory does not depend on `batch_size`."""


def summed_loss(
    model: torch.nn.Module, batch: Batch, device: torch.device, *, sparse: bool = False
) -> torch.Tensor:
    """Sum the cross-entropy of all of a batch's targets. With `sparse`, the head runs only for those."""
    tokens, positions, targets = (tensor.to(device) for tensor in batch)
    wanted = targets != IGNORED
    head = model.get_output_embeddings() if sparse else None  # type: ignore[operator]

    def only_wanted(_: torch.nn.Module, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        return inputs[0][wanted.to(inputs[0].device)][None]

    with head.register_forward_pre_hook(only_wanted) if head else nullcontext():
        logits = model(input_ids=tokens, position_ids=positions, use_cache=False).logits
    return torch.nn.functional.cross_entropy(
        logits.flatten(0, 1).float(),
        (targets if logits.shape[:2] == targets.shape else targets[wanted])
        .flatten()
        .to(logits.device),
        ignore_index=IGNORED,
        reduction="sum",
    )


@contextmanager
def _recomputing(model: torch.nn.Module) -> Iterator[None]:
    """Keep only each layer's input for the backward pass, which computes the rest again.

    transformers does that only in training mode, whose dropout an attack and unlearning do without.
    """
    layers = [one for one in model.modules() if isinstance(one, GradientCheckpointingLayer)]
    own_forwards = [vars(layer).get("forward") for layer in layers]  # As over several GPUs.
    for layer in layers:
        vars(layer)["forward"] = partial(checkpoint, layer.forward, use_reentrant=False)
    try:
        yield
    finally:
        for layer, forward in zip(layers, own_forwards, strict=True):
            del vars(layer)["forward"]
            vars(layer).update({"forward": forward} if forward else {})


@contextmanager
def _deterministic(*, strictly: bool) -> Iterator[None]:
    """Let a GPU add up gradients in the same order in every run, as a CPU does.

    Attention does so only `strictly`, and then an operation that cannot is an error.
    """
    torch.use_deterministic_algorithms(True, warn_only=not strictly)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


class Trainer:
    """Takes the steps of ordinary training.

    What a step does depends on its number alone, so a resumed run repeats an unbroken one.
    """

    _tokens_at_once = TOKENS_AT_ONCE
    _may_retreat = True
    has_few_targets = False
    """Few tokens have a loss, so it pays to compute no logits for the others."""

    def __init__(
        self, model: torch.nn.Module, data: Sequences, settings: Training, accelerator: Accelerator
    ) -> None:
        self.model, self.data, self.settings = accelerator.prepare(model), data, settings
        self.accelerator = accelerator
        self.optimizer = torch.optim.AdamW(
            self.model.parameters(), settings.peak_rate, betas=(0.9, 0.98), fused=True
        )
        self.steps_per_epoch = math.ceil(len(data) / settings.batch_size)
        self.steps = self.steps_per_epoch * settings.epochs
        self._order = (-1, np.arange(0))
        parameters = sum(weight.numel() for weight in model.parameters())
        self._recomputes = self._may_retreat and parameters > LARGE_MODEL
        self._is_repeatable = self._may_retreat

    def step(self, number: int) -> float:
        """Take the step, and give its loss per token."""
        for group in self.optimizer.param_groups:
            group["lr"] = self._rate(number)
        sequences = self.data.take(self._draw(number))

        def attempt() -> float:
            self._seed_torch(number)
            with _recomputing(self.model) if self._recomputes else nullcontext():
                return self._update_repeatably(sequences)

        while (total := if_it_fits(attempt)) is None:
            self._retreat(max(map(len, sequences), default=1))
        return total / max(1, sum(map(count_targets, sequences)))

    def _update_repeatably(self, sequences: list[Tokens]) -> float:
        if self.accelerator.device.type == "cpu":
            return self._update(sequences)
        try:
            with _deterministic(strictly=self._is_repeatable):
                return self._update(sequences)
        except RuntimeError as error:
            if not (self._is_repeatable and "deterministic implementation" in str(error)):
                raise
            log.warning(f"Another run may train other weights: {first_line(error)}")
        self._is_repeatable = False
        self.optimizer.zero_grad()
        return self._update_repeatably(sequences)

    def _retreat(self, longest: int) -> None:
        """Make ready to take a step again with less memory."""
        self.optimizer.zero_grad()
        torch.cuda.empty_cache()
        if not self._may_retreat or (self._recomputes and self._tokens_at_once <= longest):
            raise InputError(
                "The training does not fit in memory. Give the model more `gpus` or more memory, "
                "lower `context`, or train a `lora`."
            )
        if self._recomputes:
            self._tokens_at_once //= 2
        self._recomputes = True
        log.info(f"Out of memory; recomputing, with {self._tokens_at_once:,} tokens at once.")

    def notes(self) -> dict[str, Any]:
        """Return what the model's record says of its training."""
        return {"steps": self.steps}

    def _rate(self, number: int) -> float:
        warm_up, decay = (number + 1) / (0.03 * self.steps), 2 * (1 - number / self.steps)
        return self.settings.peak_rate * min(warm_up, 1, decay)

    def _seed_torch(self, number: int) -> None:
        """Seed dropout and noise. `torch.manual_seed` would cost a twentieth of a small step."""
        seed = (self.settings.seed * 1_000_003 + number + 1) % 2**32
        torch.default_generator.manual_seed(seed)
        if self.accelerator.device.type == "cuda":
            torch.cuda.manual_seed_all(seed)

    def _draw(self, number: int) -> NDArray[np.intp]:
        epoch, place = divmod(number, self.steps_per_epoch)
        if self._order[0] != epoch:
            random = np.random.default_rng([self.settings.seed, epoch])
            self._order = (epoch, random.permutation(len(self.data)))
        size = self.settings.batch_size
        return self._order[1][place * size : (place + 1) * size]

    def _update(self, sequences: list[Tokens]) -> float:
        # Not this batch's own tokens: that would weigh a short document above a long one, and
        # pass for an effect of distance.
        usual_tokens = self.data.targets / self.steps_per_epoch
        # Not every architecture keeps packed sequences apart.
        pack = self.settings.base is None
        total = 0.0
        for batch in batches(
            sequences, pack=pack, rows=len(sequences), tokens=self._tokens_at_once
        ):
            loss = summed_loss(
                self.model, batch, self.accelerator.device, sparse=self.has_few_targets
            )
            self.accelerator.backward(loss / usual_tokens)
            total += loss.item()
        self._descend()
        return total

    def _descend(self) -> None:
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
