"""A model's weights, loaded whole or refused: the checkpoint, and any adapter on it."""

import copy
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    GenerationConfig,
)

from leaklens.base.errors import InputError
from leaklens.models.inference.card import ModelFolders
from leaklens.models.inference.offline import offline

# transformers computes in these formats with kernels from the hub, so they are widened instead.
_DEQUANTIZED = ("fp8", "mxfp4", "mxfp8")


def is_out_of_memory(error: BaseException) -> bool:
    # The CPU's allocator and some CUDA libraries raise a plain RuntimeError.
    signs = ("out of memory", "can't allocate memory", "not enough memory", "ALLOC_FAILED")
    return isinstance(error, (torch.OutOfMemoryError, MemoryError)) or (
        isinstance(error, RuntimeError) and any(sign in str(error) for sign in signs)
    )


def too_large(folder: Path) -> InputError:
    return InputError(
        f"The model in {folder} does not fit in memory, even with one sequence at a time. Give it "
        "more `gpus` or more memory, or set its `dtype` to bfloat16."
    )


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def load_config(folder: Path) -> Any:
    config = AutoConfig.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    quantization = getattr(config, "quantization_config", None) or {}
    if quantization.get("quant_method") in _DEQUANTIZED:
        quantization["dequantize"] = True
    return config


def auto_class(config: Any, whole: bool = False) -> Any:
    """A multimodal model's language model alone, if transformers has that and it will do."""
    is_multimodal = (
        type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and not config.is_encoder_decoder
    )
    if is_multimodal and (whole or type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING):
        return AutoModelForImageTextToText
    return AutoModelForCausalLM


@offline()
def load_network(folders: ModelFolders, dtype: str, placement: dict[str, Any]) -> Any:
    if folders.adapter is None:
        return _load_checkpoint(folders.network, dtype, placement)
    from leaklens.models.inference.adapters import is_of_a_wrapper, load_adapted  # Brings peft.

    whole = is_of_a_wrapper(folders.adapter)
    load_base = partial(_load_checkpoint, folders.network, dtype, placement, whole)
    return load_adapted(load_base, folders.adapter).eval()


def with_adapter(network: Any, folder: Path) -> Any:
    """A copy of the network with a PEFT adapter on it."""
    from leaklens.models.inference.adapters import load_adapted

    return load_adapted(partial(copy.deepcopy, network), folder)


def invocation(network: Any) -> list[int]:
    """The tokens from which on an activated LoRA acts. Empty for any other network."""
    config = getattr(network, "active_peft_config", None)
    return list(getattr(config, "alora_invocation_tokens", None) or [])


def _load_checkpoint(
    folder: Path, dtype: str, placement: dict[str, Any], whole: bool = False
) -> Any:
    try:
        config = load_config(folder)
        loaded: Any = auto_class(config, whole).from_pretrained(
            folder,
            config=config,
            dtype=dtype,
            generation_config=GenerationConfig(),
            local_files_only=True,
            trust_remote_code=False,
            use_kernels=False,
            output_loading_info=True,
            **placement,
        )
    except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as error:
        if is_out_of_memory(error):
            raise too_large(folder) from None
        raise InputError(f"The model in {folder} does not load: {first_line(error)}") from None
    network, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise InputError(
            f"The checkpoint in {folder} lacks {len(missing)} of the model's weights, such as "
            f"{missing[0]}, so they would be random. Save the whole causal model, with its head."
        )
    if "disk" in getattr(network, "hf_device_map", {}).values():
        raise too_large(folder)
    # `generate` fills in from here whatever a call leaves unset.
    network.generation_config = GenerationConfig()
    return network.eval()
