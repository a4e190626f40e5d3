"""Steps of recurrent layers on a CPU, which change the state in place.

A row's state is about a megabyte in each layer. transformers makes several copies of the batch's
for each token, which costs more than a batch saves. Here a few rows at a time take all their tokens,
while their state stays in the processor's cache.
"""

import math
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

_WIDEST = 16  # For more tokens at once, the library's scan by chunks is quicker.
_STATE_AT_ONCE = 2**18


def replacements(module: nn.Module) -> Iterator[tuple[dict[str, Any], str, Callable[..., Any]]]:
    """Each function of the module's architecture to replace: where it is, its name, and ours."""
    namespace = vars(sys.modules[type(module).__module__])
    for name, ours in (
        ("torch_recurrent_gated_delta_rule", _gated_delta_rule),
        ("torch_chunk_gated_delta_rule", _gated_delta_rule),
        ("mamba2_scan_forward", _mamba2_scan),
    ):
        if name in namespace:
            yield namespace, name, partial(ours, namespace[name])


def _gated_delta_rule(
    theirs: Callable[..., Any], query: Tensor, key: Tensor, value: Tensor, **given: Any
) -> Any:
    rows, width, heads, _ = value.shape
    if width > _WIDEST or not given.get("use_qk_l2norm_in_kernel") or given["g"].ndim != 3:
        return theirs(query, key, value, **given)
    state = given.get("initial_state")
    state = (
        torch.zeros(rows, heads, key.shape[3], value.shape[3]) if state is None else state.float()
    )
    # The key and the query read the state in one product.
    both = torch.stack([key, query], dim=3).float().repeat_interleave(heads // key.shape[2], dim=2)
    both *= (both.square().sum(dim=-1, keepdim=True) + 1e-6).rsqrt()
    both[..., 1, :] /= math.sqrt(key.shape[3])
    overlap = both.prod(dim=3).sum(dim=-1, keepdim=True)
    decay, beta = given["g"].float().exp()[..., None, None], given["beta"].float()[..., None]
    output = torch.empty(value.shape)
    for at, some in _steps(state, width):
        read = (both[at] @ some).mul_(decay[at])
        change = (value[at] - read[:, :, 0]).mul_(beta[at])
        some.mul_(decay[at]).addcmul_(both[at][:, :, 0, :, None], change[:, :, None])
        torch.addcmul(read[:, :, 1], overlap[at], change, out=output[at])
    return output.to(query.dtype), state


def _mamba2_scan(
    theirs: Callable[..., Any], mixer: Any, hidden: Tensor, *others: Any, **given: Any
) -> Any:
    written, read, step, cache = others
    rows, width, _ = hidden.shape
    if width > _WIDEST or cache is None or tuple(mixer.time_step_limit) != (0, math.inf):
        return theirs(mixer, hidden, *others, **given)
    heads, size = mixer.num_heads, mixer.ssm_state_size
    inputs = hidden.float().view(rows, width, heads, -1)
    layer = cache.layers[mixer.layer_idx]
    if layer.is_recurrent_states_initialized[0]:
        state = layer.recurrent_states[0].float()
    else:
        state = torch.zeros(rows, heads, inputs.shape[3], size)
    written, read = (
        part.float()
        .view(rows, width, -1, 1, size)
        .repeat_interleave(heads // mixer.n_groups, dim=2)
        for part in (written, read)
    )
    step = nn.functional.softplus(step + mixer.dt_bias.to(step.dtype)).float()[..., None]
    decay = (step * -mixer.A_log.float().exp()[:, None]).exp()[..., None]
    added, output = (inputs * step)[..., None], inputs * mixer.D[:, None]
    for at, some in _steps(state, width):
        some.mul_(decay[at]).addcmul_(added[at], written[at])
        output[at] += (read[at] @ some.mT)[:, :, 0]
    cache.update_recurrent_state(state, mixer.layer_idx)
    return output.flatten(2).to(hidden.dtype)


def _steps(state: Tensor, width: int) -> Iterator[tuple[tuple[slice, int], Tensor]]:
    """The place of some rows' next token, and their state."""
    count = max(_STATE_AT_ONCE // state[0].numel(), 1)
    for start in range(0, len(state), count):
        rows = slice(start, start + count)
        yield from (((rows, token), state[rows]) for token in range(width))
