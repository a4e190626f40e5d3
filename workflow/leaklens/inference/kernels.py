"""Faster float32 layers for x86 CPUs, which can be switched on and off on a loaded network.

PyTorch's default matrix product rearranges the weights on every call, and uses narrow vectors on
some processors. oneDNN takes weights that were rearranged once. The sums are the same but for
their order.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from transformers.activations import FastGELUActivation, NewGELUActivation
from transformers.pytorch_utils import Conv1D

# The rearranged weights are a second copy, so larger models go without.
MAX_PARAMETERS = 1_600_000_000
# Mamba 2 pads every row to a chunk, usually of 256 tokens, whose cost grows with its square.
_SCAN_CHUNK = 16

Forward = Callable[[Tensor], Tensor]


class Kernels:
    def __init__(self, network: nn.Module) -> None:
        self._forwards: dict[nn.Module, Forward] = {}
        self._chunks: dict[nn.Module, int] = {
            module: vars(module)["chunk_size"]
            for module in network.modules()
            if hasattr(module, "A_log") and module.A_log.is_cpu and "chunk_size" in vars(module)
        }
        if _suits(network):
            for module in network.modules():
                if (forward := _faster_forward(module)) is not None:
                    self._forwards[module] = forward

    @contextmanager
    def switched_on(self) -> Iterator[None]:
        for module, forward in self._forwards.items():
            vars(module)["forward"] = forward
        for module in self._chunks:
            vars(module)["chunk_size"] = _SCAN_CHUNK
        try:
            yield
        finally:
            for module, size in self._chunks.items():
                vars(module)["chunk_size"] = size
            for module in self._forwards:
                del vars(module)["forward"]


def _suits(network: nn.Module) -> bool:
    weights = list(network.parameters())
    return (
        torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and all(w.device.type == "cpu" and w.dtype == torch.float32 for w in weights)
        and sum(w.numel() for w in weights) <= MAX_PARAMETERS
    )


def _faster_forward(module: nn.Module) -> Forward | None:
    # Exact types: a subclass may compute something else.
    if type(module) is nn.Linear:
        return _packed_product(module.weight, module.bias)
    if type(module) is Conv1D:
        return _packed_product(module.weight.T, module.bias)
    if type(module) in (NewGELUActivation, FastGELUActivation):
        return partial(nn.functional.gelu, approximate="tanh")
    return None


def _packed_product(weight: Tensor, bias: Tensor | None) -> Forward:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), None)

    def forward(hidden: Tensor) -> Tensor:
        if hidden.numel() == 0:
            return hidden.new_empty(*hidden.shape[:-1], weight.shape[0])
        product: Tensor = torch.ops.mkldnn._linear_pointwise(hidden, packed, bias, "none", [], "")
        return product

    return forward
