"""DP-SGD through Opacus: Poisson batches, each sequence's gradient clipped, and noise."""

import logging
import warnings
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from numpy.typing import NDArray
from opacus import GradSampleModule
from opacus.accountants import RDPAccountant
from opacus.accountants.utils import get_noise_multiplier
from opacus.optimizers import DPOptimizer

from leaklens.base import InputError
from leaklens.config import Training
from leaklens.models.training.sequences import IGNORED, Batch, Sequences, Tokens, batches
from leaklens.models.training.trainer import TOKENS_AT_ONCE, Trainer, summed_loss

log = logging.getLogger(__name__)

# Each sequence in a pass has a gradient of its own, as large as the model.
_GRADIENT_NUMBERS = {"cpu": 2**23, "cuda": 2**29}
# Rényi orders. Any list gives a valid bound, and Opacus's own is far longer and slower.
_ORDERS = [
    *(1.1, 1.25, 1.5, 1.75, 2, 2.5, 3, 3.5, 4, 5, 6),
    *(8, 10, 12, 16, 20, 24, 32, 48, 64, 128, 256),
]
_MOST_NOISE = 1e5
_NO_TARGET = Batch(*(torch.full((1, 1), value) for value in (0, 0, IGNORED)))


class PrivateTrainer(Trainer):
    """A `Trainer` whose steps keep a budget of differential privacy."""

    _may_retreat = False  # Opacus counts every forward pass, and keeps the parts of a failed step.

    def __init__(
        self, model: torch.nn.Module, data: Sequences, settings: Training, accelerator: Accelerator
    ) -> None:
        super().__init__(model, data, settings, accelerator)
        assert settings.privacy is not None
        self._privacy = privacy = settings.privacy
        self._sample_rate = 1 / self.steps_per_epoch
        if privacy.delta * len(data) >= 1:
            log.warning(
                f"privacy.delta is {privacy.delta:g}, which is not below one over the "
                f"{len(data):,} training sequences. The guarantee then says little."
            )
        self._noise, self._epsilon = self._calibrate()
        self._sampled = GradSampleModule(self.model, loss_reduction="sum", strict=False)
        self._private = DPOptimizer(
            self.optimizer,
            noise_multiplier=self._noise,
            max_grad_norm=privacy.max_grad_norm,
            expected_batch_size=max(1, round(len(data) * self._sample_rate)),
        )
        parameters = sum(each.numel() for each in self.model.parameters() if each.requires_grad)
        self._rows = _GRADIENT_NUMBERS[accelerator.device.type] // parameters

    def notes(self) -> dict[str, Any]:
        spent = {"epsilon": self._epsilon, "delta": self._privacy.delta}
        return super().notes() | spent | {"noise_multiplier": self._noise}

    def _calibrate(self) -> tuple[float, float]:
        """The least noise that keeps the budget, and the epsilon that all steps then spend."""
        target, delta = self._privacy.epsilon, self._privacy.delta

        def spent(noise: float, orders: list[float]) -> float:
            accountant = RDPAccountant()
            accountant.history = [(noise, self._sample_rate, self.steps)]
            return float(accountant.get_epsilon(delta, alphas=orders))

        with warnings.catch_warnings(action="ignore"):  # The search tries absurd values too.
            # Opacus would search for half a minute before it gave up.
            if spent(_MOST_NOISE, _ORDERS[-1:]) > target:
                raise InputError(
                    f"No amount of noise keeps privacy.epsilon at {target:g}. "
                    "Raise it or `delta`, or train for fewer epochs."
                )
            noise = get_noise_multiplier(
                target_epsilon=target,
                target_delta=delta,
                sample_rate=self._sample_rate,
                steps=self.steps,
                alphas=_ORDERS,
            )
            return float(noise), spent(noise, _ORDERS)

    def _draw(self, number: int) -> NDArray[np.intp]:
        random = np.random.default_rng([self.settings.seed, number])
        size = random.binomial(len(self.data), self._sample_rate)
        return random.choice(len(self.data), size, replace=False)

    def _update(self, sequences: list[Tokens]) -> float:
        parts = list(batches(sequences, pack=False, rows=self._rows, tokens=TOKENS_AT_ONCE))
        parts = parts or [_NO_TARGET]  # The accounting needs noise after an empty draw too.
        total = 0.0
        for number, batch in enumerate(parts, start=1):
            loss = summed_loss(self._sampled, batch, self.accelerator.device)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Full backward hook")  # Ids have no gradient.
                self.accelerator.backward(loss)
            self._private.signal_skip_step(do_skip=number < len(parts))
            self._private.step()
            self._private.zero_grad(set_to_none=True)
            total += loss.item()
        return total
