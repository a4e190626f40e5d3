"""Faster layers, which can be switched on and off on a loaded network.

PyTorch's default matrix product rearranges the weights on every call, and uses narrow vectors on
some processors. On x86, oneDNN takes float32 weights that were rearranged once. The sums are
the same but for their order. On a GPU, it is a LoRA adapter's layers that are slow.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import FastGELUActivation, NewGELUActivation
from transformers.pytorch_utils import Conv1D

from leaklens.models.inference.recurrence import replacements

# The rearranged weights are a second copy, so larger models go without.
MAX_PARAMETERS = 1_600_000_000
# Mamba 2 pads every row to a chunk, usually of 256 tokens, whose cost grows with its square.
_SCAN_CHUNK = 16
_BEFORE_GELU = {"GPT2MLP": "c_fc", "GPTNeoMLP": "c_fc", "GPTJMLP": "fc_in"}

LayerForward = Callable[[Tensor], Tensor]


class Kernels:
    """The faster layers that suit one network."""

    def __init__(self, network: nn.Module) -> None:
        self._forwards: dict[nn.Module, LayerForward] = {}
        self._replaced: dict[tuple[int, str], tuple[dict[str, Any], str, Any]] = {}
        for module in network.modules():
            if hasattr(module, "A_log") and module.A_log.is_cpu:  # It has a state that decays.
                changes: list[tuple[dict[str, Any], str, Any]] = [*replacements(module)]
                if "chunk_size" in vars(module):
                    changes += [(vars(module), "chunk_size", _SCAN_CHUNK)]
                self._replaced |= {(id(change[0]), change[1]): change for change in changes}
        if _suits(network):
            for module in network.modules():
                if (forward := _faster_forward(module)) is not None:
                    self._forwards[module] = forward
            for block in network.modules():
                if (name := _BEFORE_GELU.get(type(block).__name__)) is not None:
                    self._fuse(block.get_submodule(name), block.get_submodule("act"))

    @classmethod
    def choices(cls, network: nn.Module) -> list["Kernels"]:
        """List the sets of layers to try on a network, the quickest first."""
        first, usual = next(network.parameters()), cls(network)
        # float16 has too small a range for an adapter's factors.
        suits = first.is_cuda and first.dtype == torch.bfloat16
        if not (suits and (layers := list(filter(is_plain_lora, network.modules())))):
            return [usual]
        quicker = cls(network)
        quicker._forwards |= {layer: lora_product(layer) for layer in layers}
        return [quicker, usual]

    def _fuse(self, product: nn.Module, activation: nn.Module) -> None:
        """Let a product compute the activation that follows it.

        oneDNN takes the tanh of a product as it makes it, several times quicker than torch.
        """
        if product in self._forwards and activation in self._forwards:
            fused: Any = self._forwards[product]
            self._forwards[product] = partial(fused, then=("gelu", [], "tanh"))
            self._forwards[activation] = lambda hidden: hidden

    def has_packed(self, module: nn.Module) -> bool:
        """Whether this layer has a faster form."""
        return module in self._forwards

    @contextmanager
    def switched_on(self) -> Iterator[None]:
        """Let the network use the faster layers within a block."""
        for module, forward in self._forwards.items():
            vars(module)["forward"] = forward
        usual = [(place, name, place[name]) for place, name, _ in self._replaced.values()]
        for place, name, value in self._replaced.values():
            place[name] = value
        try:
            yield
        finally:
            for place, name, value in usual:
                place[name] = value
            for module in self._forwards:
                del vars(module)["forward"]


def is_plain_lora(layer: Any) -> bool:
    """Whether a layer is peft's, and adds nothing but one low-rank product to its base's."""
    kind = type(layer)
    return (
        kind.__module__.startswith("peft.tuners.lora.")
        and kind.__name__ in ("Linear", "Linear4bit")
        and list(layer.lora_A) == layer.active_adapters
        and len(layer.lora_A) == 1
        and not (layer.merged or layer.disable_adapters or layer.lora_variant)
        and not any(layer.lora_bias.values())
        and "forward" not in vars(layer)
    )


def lora_product(layer: Any) -> LayerForward:
    """Make a LoRA layer's forward pass that adds its product to the base's in place, in bfloat16.

    peft copies the input and the output into float32 and back, which takes a GPU half as long as
    all the rest. Here each factor keeps its precision as a sum of two, at three times the rank.
    """
    (name,), base = layer.active_adapters, layer.base_layer
    a, rest_of_a = _in_two_parts(layer.lora_A[name].weight)
    b, rest_of_b = _in_two_parts(layer.lora_B[name].weight.T * layer.scaling[name])
    down, up = torch.cat([a, rest_of_a, a]).T, torch.cat([b, b, rest_of_b])

    def forward(hidden: Tensor) -> Tensor:
        rows = hidden.flatten(0, -2)
        product: Tensor = base(rows).addmm_(rows @ down, up)
        return product.view(*hidden.shape[:-1], up.shape[1])

    return forward


def _in_two_parts(weight: Tensor) -> tuple[Tensor, Tensor]:
    rounded = weight.detach().bfloat16()
    return rounded, (weight.detach() - rounded).bfloat16()


def _suits(network: nn.Module) -> bool:
    weights = list(network.parameters())
    return (
        torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and all(w.device.type == "cpu" and w.dtype == torch.float32 for w in weights)
        and sum(w.numel() for w in weights) <= MAX_PARAMETERS
    )


def _faster_forward(module: nn.Module) -> LayerForward | None:
    # Exact types: a subclass may compute something else.
    if type(module) is nn.Linear:
        return _packed_product(module.weight, module.bias)
    if type(module) is Conv1D:
        return _packed_product(module.weight.T, module.bias)
    if type(module) in (NewGELUActivation, FastGELUActivation):
        return partial(nn.functional.gelu, approximate="tanh")
    return None


def _packed_product(weight: Tensor, bias: Tensor | None) -> LayerForward:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), None)

    def forward(hidden: Tensor, then: tuple[str, list[float], str] = ("none", [], "")) -> Tensor:
        if hidden.numel() == 0:
            return hidden.new_empty(*hidden.shape[:-1], weight.shape[0])
        product: Tensor = torch.ops.mkldnn._linear_pointwise(hidden, packed, bias, *then)
        return product

    return forward
