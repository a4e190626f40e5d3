"""A PEFT adapter on its base: loaded by peft, and made quicker only where the logits stay."""

import logging
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import peft
import torch
from peft.tuners.tuners_utils import BaseTunerLayer
from safetensors import SafetensorError
from torch import Tensor, nn

from leaklens.base import InputError
from leaklens.models.inference.failures import first_line, is_out_of_memory, too_large
from leaklens.models.inference.network import invocation_tokens

# peft imports these for every adapter, and they then warn of a kernel that is optional.
for _library in ("bitsandbytes.backends.cpu", "kernels"):
    logging.getLogger(_library).setLevel(logging.ERROR)

_TRIAL_TOKENS = 24
_TOLERATED_LOGITS, _TOLERATED_ROUNDING_STEPS = 1e-3, 256


def adapts_multimodal_model(folder: Path) -> bool:
    """Whether the adapter was trained on a whole multimodal model, not on its language part."""
    return any("language_model" in key.split(".") for key in adapter_weights(folder))


def load_beside_base(load_base: Callable[[], Any], folder: Path) -> tuple[Any, Any]:
    """Load a base with an adapter on it, and the bare base. They share the base's weights."""
    base = load_base()
    tokens = _trial_tokens(base)
    expected = _logits(base, tokens)
    saved = (key.removeprefix("base_model.model.") for key in adapter_weights(folder))
    overwritten = {key.replace(".base_layer.", ".") for key in saved}
    adapted = load_adapted(partial(_twin, base, overwritten), folder, may_merge=False)
    if torch.equal(_logits(base, tokens), expected):
        return adapted, base
    return adapted, load_base()  # This sort of adapter changes its base's weights where they lie.


def _twin(network: Any, apart: set[str]) -> Any:
    """Copy a network's modules. Of its weights, only those named in `apart` are copied."""
    weights = list(network.named_parameters(remove_duplicate=False))
    # A quantized weight is of a class of its own, and no adapter replaces its values.
    shared = {
        id(weight): nn.Parameter(weight.data, weight.requires_grad)
        if type(weight) is nn.Parameter
        else weight
        for _, weight in weights
    }
    for weight in (weight for name, weight in weights if name in apart):
        shared.pop(id(weight), None)
    return deepcopy(network, shared)


def load_adapted(load_base: Callable[[], Any], folder: Path, *, may_merge: bool = True) -> Any:
    """Load a base with an adapter on it, in the quickest form that gives peft's logits.

    That is a model of the base's own class if it agrees, and otherwise peft's model.
    """
    base = load_base()
    if base.device.type == "meta":
        with suppress(NotImplementedError):  # Some methods cannot be tried without values.
            adapt_plainly(base, folder)
        return base
    plain, base = adapt_plainly(base, folder), None
    tokens = _trial_tokens(plain)
    expected = _logits(plain, tokens)
    rounding = float(expected.nan_to_num(0, 0, 0).abs().max()) * torch.finfo(torch.float32).eps
    tolerance = max(_TOLERATED_LOGITS, _TOLERATED_ROUNDING_STEPS * rounding)

    def agrees(network: Any) -> bool:
        found = _logits(network, tokens)
        return torch.allclose(found, expected, rtol=0, atol=tolerance, equal_nan=True)

    # An activated LoRA acts only after its invocation, which peft's own model looks for.
    if invocation_tokens(plain) or not agrees(plain.get_base_model()):
        return plain
    # Merged into half-precision or quantized weights, an adapter's small changes would round away.
    if not may_merge or plain.dtype != torch.float32 or getattr(plain, "is_quantized", False):
        return plain.get_base_model()
    try:
        _untie(plain)
        if agrees(merged := plain.merge_and_unload()):
            return merged.requires_grad_()
    except (ValueError, TypeError, AttributeError, NotImplementedError):
        pass  # Not every method can merge.
    plain = merged = None  # Their memory is needed, and a merge cannot be undone exactly.
    return adapt_plainly(load_base(), folder).get_base_model()


def adapt_plainly(network: Any, folder: Path) -> Any:
    """Put an adapter on a network as peft does, and refuse one that does not fit it."""
    is_dry = network.device.type == "meta"
    layers = (network.get_input_embeddings(), network.get_output_embeddings())
    ends = [name.rpartition(".")[2] for name, module in network.named_modules() if module in layers]
    try:
        config = peft.PeftConfig.from_pretrained(str(folder))
        if config.is_prompt_learning:
            raise InputError(
                f"The adapter in {folder} learns a prompt, not weights. Only adapters of weights, "
                "such as LoRA, are supported."
            )
        _fit_vocabulary(network, adapter_weights(folder), ends)
        if is_dry and hasattr(config, "init_lora_weights"):
            config.init_lora_weights = True  # PiSSA and its like compute on the base's values.
        # Some of those draw random numbers, and every job must get the same model.
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng():
            torch.manual_seed(0)
            adapted = peft.PeftModel.from_pretrained(
                network, str(folder), config=config, torch_device="cpu"
            )
            report = adapted.load_adapter(str(folder), "default", torch_device="cpu")
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise too_large(folder) from None
        reason = first_line(error)
        if is_dry and re.search(r"\bmeta\b", reason, re.IGNORECASE):
            raise NotImplementedError from error
        raise InputError(
            f"The adapter in {folder} does not fit its base: {reason} Set `base` to the model that "
            "it was trained on."
        ) from None
    # It saves spare copies of the embedding and the head. Of all other weights it would only warn,
    # and the base alone would then pass for the fine-tuned model.
    spare = rf"\.({'|'.join(ends)})\.(modules_to_save|original_module|token_adapter)\."
    unexpected = [key for key in report.unexpected_keys if not re.search(spare, key)]
    if strays := [*report.missing_keys, *unexpected]:
        raise InputError(
            f"The adapter in {folder} does not fit its base: {len(strays)} weights, such as "
            f"{strays[0]}, are in only one of them. Set `base` to the model that it was trained on."
        )
    return adapted.eval()


def adapter_weights(folder: Path) -> dict[str, Tensor]:
    """Read an adapter's tensors, by name."""
    try:
        return dict(peft.load_peft_weights(str(folder), device="cpu"))
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"The adapter in {folder} does not load: {first_line(error)} Copy it again."
        ) from None


def _fit_vocabulary(network: Any, weights: dict[str, Tensor], ends: list[str]) -> None:
    """Resize the embedding to that of the adapter.

    Fine-tuning that adds tokens saves the grown embedding with the adapter.
    """
    for key, tensor in weights.items():
        is_embedding = re.search(
            rf"\.({'|'.join(ends)})(\.token_adapter)?(\.base_layer)?\.weight$", key
        )
        if is_embedding and len(tensor) != len(network.get_input_embeddings().weight):
            network.resize_token_embeddings(len(tensor), mean_resizing=False)


def _trial_tokens(network: Any) -> Tensor:
    """Pick tokens from all over the vocabulary, and from its end, where added tokens are."""
    last = len(network.get_input_embeddings().weight) - 1
    spread = torch.linspace(0, last, _TRIAL_TOKENS - 4).long()
    return torch.cat([spread, torch.arange(last - 4, last)])[None].to(network.device)


@torch.no_grad()
def _logits(network: Any, tokens: Tensor) -> Tensor:
    logits: Tensor = network(input_ids=tokens, use_cache=False).logits
    return logits.float()


def _untie(network: Any) -> None:
    """Give the head weights of its own, if an adapter changes those that it shares.

    What is merged into a head must not also land in the embedding that shares its weights.
    """
    shared = [
        module
        for module in network.modules()
        if vars(module)["_parameters"].get("weight") is network.get_input_embeddings().weight
    ]
    tuned = (layer for layer in network.modules() if isinstance(layer, BaseTunerLayer))
    if len(shared) > 1 and any(layer.get_base_layer() in shared for layer in tuned):
        for module in shared[1:]:
            module.weight = nn.Parameter(module.weight.detach().clone())
        for config in (network.config, network.config.get_text_config(decoder=True)):
            config.tie_word_embeddings = False
