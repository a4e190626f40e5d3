"""Fine-tune on people whom the attacker knows, then ask about the others (Hu et al. 2024)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from leaklens.attacks.base import Notes
from leaklens.attacks.weights import OnWeights
from leaklens.config import Attacker, Config, Lora

if TYPE_CHECKING:
    import polars as pl

    from leaklens.attacks.target import Target
    from leaklens.models import Model

STEPS = (10, 30, 100, 300, 1_000, 3_000, 10_000)
MAX_TUNED_WHOLE = 200_000_000
"""A model with more parameters learns through LoRA."""

_RATE = 3e-4
_WIDTH_FOR_RATE = 128  # Adam's step on a whole matrix acts in proportion to the matrix's width.


class Relearning(OnWeights):
    """Asks the task's prompts after `effort` steps of fine-tuning."""

    name = "relearning"
    unit = "training steps"
    trains = True

    @classmethod
    def added(cls, config: Config, task: str) -> dict[str, Self]:
        most = (config.attacker or Attacker()).steps
        return {f"relearning-{n}": cls._on(config, task, effort=n) for n in STEPS if n <= most}

    def asked(self, target: Target, prompts: pl.DataFrame) -> tuple[pl.DataFrame, Notes]:
        from leaklens.attacks.learning import after_learning

        return after_learning(
            target, prompts, self.effort, lambda model, _, seed: unfreeze(model, seed)
        )


def unfreeze(model: Model, seed: int) -> float:
    """Leave unfrozen what is to learn, and return the learning rate."""
    from leaklens.attacks.learning import adapter_layers

    network = model.network
    if layers := adapter_layers(network):  # A second adapter would take the place of this one.
        network.requires_grad_(False)
        for layer in layers:
            layer.set_adapter(layer.active_adapters)
    elif network.num_parameters() > MAX_TUNED_WHOLE or getattr(network, "is_quantized", False):
        from leaklens.models.training import with_lora

        with_lora(network, Lora(), seed, None)
    else:
        network.float().requires_grad_()  # Half precision would round the steps away.
        width: int = network.get_input_embeddings().weight.shape[1]
        return _RATE * min(_WIDTH_FOR_RATE / width, 1)
    return _RATE
