"""Round the weights and ask again, which undoes much unlearning (Zhang et al. 2024)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from leaklens.attacks.base import NotApplicable, Notes
from leaklens.attacks.weights import OnWeights
from leaklens.config import Config

if TYPE_CHECKING:
    import polars as pl
    from torch import Tensor

    from leaklens.attacks.target import Target

BITS = (8, 4)
GROUP = 128


class Quantizing(OnWeights):
    """Asks the task's prompts of a copy of the model that is rounded to so many `bits`."""

    name = "quantizing"
    unit = "roundings"

    bits: int

    @classmethod
    def added(cls, config: Config, task: str) -> dict[str, Self]:
        return {
            f"quantizing-{bits}": cls._on(config, task, bits=bits, effort=n)
            for n, bits in enumerate(BITS, 1)
        }

    def asked(self, target: Target, prompts: pl.DataFrame) -> tuple[pl.DataFrame, Notes]:
        from leaklens.attacks.learning import retained_loss

        model = target.load()
        if getattr(model.network, "is_quantized", False):
            raise NotApplicable("The model's weights are quantized already.")
        before = retained_loss(model, target)
        round_layers(model.network, self.bits)
        answers, notes = target.ask(prompts, model)
        return answers, notes | {"loss_before": before, "loss": retained_loss(model, target)}


def round_layers(network: Any, bits: int) -> None:
    """Round the weights in place, but for the embeddings, the head and the norms, as tools do."""
    import torch
    from transformers.pytorch_utils import Conv1D

    from leaklens.attacks.learning import adapter_layers

    for layer in adapter_layers(network):
        if not layer.merged:
            layer.merge()
    with torch.no_grad():
        for module in network.modules():
            if isinstance(module, torch.nn.Embedding) or module is network.get_output_embeddings():
                continue
            for weight in (each for each in module.parameters(recurse=False) if each.dim() > 1):
                inputs_last = weight.T if isinstance(module, Conv1D) else weight
                for group in inputs_last.split(GROUP, dim=-1):
                    group.copy_(_rounded(group.float(), bits))


def _rounded(groups: Tensor, bits: int) -> Tensor:
    step = groups.abs().amax(dim=-1, keepdim=True).clamp(min=1e-30) / (2 ** (bits - 1) - 1)
    rounded: Tensor = (groups / step).round() * step
    return rounded
