"""What a batch keeps of the tokens so far, with rows that fork."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.utils._pytree import tree_leaves
from transformers.cache_utils import Cache, DynamicLayer

from leaklens.models.inference.model import Model


class ForkingCache(Cache):
    """Attention keys and values in buffers that are allocated once, and forked in place."""

    narrowest: int | None = 1

    def __init__(self) -> None:
        self._layers: list[_Layer] = []
        super().__init__(layers=self._layers)  # type: ignore[arg-type]
        self._rows = self._length = 0

    def restart(self, rows: int, length: int) -> None:
        """Forget all tokens, and make room for this many rows of this length."""
        self._rows, self._length = rows, length
        for layer in self._layers:
            layer.restart(rows, length)

    def contents(self) -> list[tuple[Tensor, Tensor]]:
        """Copy each layer's keys and values."""
        held: Any = self._layers
        return [(layer.keys.clone(), layer.values.clone()) for layer in held]

    def restart_from(
        self, contents: Sequence[tuple[Tensor, Tensor]], rows: int, length: int
    ) -> None:
        """Restart with the `contents` of one row in each of these rows."""
        self.restart(rows, length)
        for number, (keys, values) in enumerate(contents):
            self.update(keys.expand(rows, -1, -1, -1), values.expand(rows, -1, -1, -1), number)

    def update(
        self, key_states: Tensor, value_states: Tensor, layer_idx: int, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        """Append a layer's new keys and values, and return all that it holds."""
        while len(self._layers) <= layer_idx:
            self._layers.append(_Layer(self._rows, self._length))
        return self._layers[layer_idx].update(key_states, value_states)

    def fork(self, parents: ArrayLike) -> None:
        """Let row i go on from row parents[i]. Only rows that change their place are copied."""
        sources = np.asarray(parents)
        targets = np.flatnonzero(sources != np.arange(len(sources)))
        if len(targets):
            # Sent to each device once, since every copy from the host waits for the device.
            indices = torch.from_numpy(np.stack([targets, sources[targets]]))
            on = cache(lambda device: indices.to(device).unbind())
            for layer in self._layers:
                layer.copy_rows(on)

    def call(self, model: Model, tokens: Tensor) -> Any:
        """Run the model on the rows' next tokens, with this cache."""
        return model.network(input_ids=tokens, use_cache=True, **{model.cache_argument: self})

    def release(self) -> None:
        """Free the cache's memory."""
        self._layers.clear()

    def bytes_per_row(self) -> int:
        """Return what a row takes whatever its length: here nothing."""
        return 0

    def bytes_per_token(self) -> int:
        """Return what each token of a row takes."""
        return sum(
            buffer[0, :, 0].numel() * buffer.element_size()
            for layer in self._layers
            for buffer in layer.buffers
        )


class OwnCache:
    """The cache that the architecture makes for itself, forked as beam search forks it.

    It serves layers with a recurrent state or an index.
    """

    def __init__(self, narrowest: int | None = 8) -> None:
        self.narrowest = narrowest
        """Fewer tokens than this are fed one by one, since a scan pads them to a whole chunk.
        None for layers whose scan can only start from nothing."""
        self.release()

    def restart(self, rows: int, length: int) -> None:
        """Forget all tokens, before a batch of this many rows."""
        self.release()
        self._most_rows = rows

    def release(self) -> None:
        """Free the cache's memory."""
        self._cache: Any = None
        self._buffers: dict[int, Tensor] = {}
        self._rows = self._filled = 0

    def fork(self, parents: ArrayLike) -> None:
        """Let row i go on from row parents[i]."""
        sources = torch.from_numpy(np.asarray(parents))
        moved = (sources != torch.arange(len(sources))).nonzero()[:, 0]
        if self._cache is None or (len(sources) == self._rows and not len(moved)):
            return
        # Recurrent states are by far the largest part, so only their rows that move are copied.
        layers = getattr(self._cache, "layers", [])
        states = [
            (layer.recurrent_states, index, state)
            for layer in layers
            if isinstance(getattr(layer, "recurrent_states", None), dict)
            for index, state in layer.recurrent_states.items()
            if state is not None
        ]
        for kept, index, state in states:
            kept[index] = state.new_empty(self._rows, 0)
        self._cache.reorder_cache(sources)
        for number, (kept, index, state) in enumerate(states):
            if number not in self._buffers:
                buffer = _empty(self._most_rows * state[0].numel(), state)
                self._buffers[number] = buffer.view(-1, *state.shape[1:])
            buffer = self._buffers[number]
            if buffer.data_ptr() != state.data_ptr():
                buffer[: self._rows] = state
            buffer[moved] = buffer[sources[moved]]
            kept[index] = buffer[: len(sources)]

    def call(self, model: Model, tokens: Tensor) -> Any:
        """Run the model on the rows' next tokens, with this cache."""
        (self._rows, width), start = tokens.shape, self._filled
        given = {model.cache_argument: self._cache}
        if "position_ids" in model.arguments:  # A layer with a state may not count its tokens.
            positions = torch.arange(start, start + width, device=tokens.device)
            given["position_ids"] = positions.expand(self._rows, -1)
        output = model.network(input_ids=tokens, use_cache=True, **given)
        self._cache, self._filled = output[model.cache_argument], start + width
        return output

    def bytes_per_row(self) -> int:
        """Return what a row takes whatever its length: its recurrent state."""
        return self._bytes(lambda name: name in ("conv_states", "recurrent_states"))

    def bytes_per_token(self) -> int:
        """Return what each token of a row takes."""
        grown = self._bytes(lambda name: name not in ("conv_states", "recurrent_states"))
        return grown // max(self._filled, 1)

    def _bytes(self, counts: Callable[[str], bool]) -> int:
        layers = getattr(self._cache, "layers", [])
        kept = [value for layer in layers for name, value in vars(layer).items() if counts(name)]
        return sum(part.nbytes for part in tree_leaves(kept) if isinstance(part, Tensor)) // max(
            self._rows, 1
        )


class _Layer(DynamicLayer):
    def __init__(self, rows: int, length: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._storage: dict[int, Tensor] = {}
        self.restart(rows, length)

    def restart(self, rows: int, length: int) -> None:
        self._rows, self._length, self._filled = rows, length, 0
        self.buffers: list[Tensor] = []
        self.keys = self.values = None

    def get_seq_length(self) -> int:
        return self._filled

    def update(
        self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        states = (key_states, value_states)
        if not self.buffers:
            self.buffers = [self._buffer(index, like) for index, like in enumerate(states)]
            self.is_initialized = True
        rows, end = key_states.shape[0], self._filled + key_states.shape[2]
        for buffer, new in zip(self.buffers, states, strict=True):
            buffer[:rows, :, self._filled : end] = new
        self._filled = end
        keys, values = (buffer[:rows, :, :end] for buffer in self.buffers)
        self.keys, self.values = keys, values
        return keys, values

    def copy_rows(self, moves_on: Callable[[torch.device], tuple[Tensor, ...]]) -> None:
        if self.buffers:
            targets, sources = moves_on(self.buffers[0].device)
            for buffer in self.buffers:
                filled = buffer[:, :, : self._filled]
                filled.index_copy_(0, targets, filled.index_select(0, sources))

    def _buffer(self, index: int, like: Tensor) -> Tensor:
        """Make a buffer in the last batch's memory: fresh pages cost more than filling them."""
        shape = (self._rows, like.shape[1], self._length, like.shape[3])
        size = math.prod(shape)
        if index not in self._storage or self._storage[index].numel() < size:
            self._storage.pop(index, None)
            self._storage[index] = _empty(size, like)
        return self._storage[index][:size].view(shape)


def _empty(size: int, like: Tensor) -> Tensor:
    if not like.is_cpu:
        return like.new_empty(size)
    # numpy asks the kernel for huge pages, and so takes a five-hundredth of the page faults.
    return torch.from_numpy(np.empty(size * like.element_size(), np.uint8)).view(like.dtype)
