"""A model's weights, loaded whole or refused: the checkpoint, and any adapter on it."""

import warnings
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig

from leaklens.errors import InputError
from leaklens.inference.card import ModelFolders
from leaklens.inference.offline import offline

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


@offline()
def load_network(folders: ModelFolders, dtype: str, placement: dict[str, Any]) -> Any:
    folder = folders.network
    try:
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            folder,
            config=load_config(folder),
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
    if folders.adapter is not None:
        network = with_adapter(network, folders.adapter)
    # `generate` fills in from here whatever a call leaves unset.
    network.generation_config = GenerationConfig()
    return network.eval()


def with_adapter(network: Any, folder: Path) -> Any:
    """The network with a PEFT adapter's weights in it. It stays a model of its own class."""
    import peft  # Only adapters pay for this import.

    try:
        config = peft.PeftConfig.from_pretrained(str(folder))
        if config.is_prompt_learning:
            raise InputError(
                f"The adapter in {folder} learns a prompt, not weights. Only adapters of weights, "
                "such as LoRA, are supported."
            )
        config.inference_mode = True
        weights = peft.load_peft_weights(str(folder), device="cpu")
        _fit_vocabulary(network, weights)
        adapted = peft.PeftModel(network, config)
        with warnings.catch_warnings():  # A dry load has no weights to copy into.
            warnings.filterwarnings("ignore", ".*copying from a non-meta parameter")
            outcome: Any = peft.set_peft_model_state_dict(adapted, weights)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        if is_out_of_memory(error):
            raise too_large(folder) from None
        raise InputError(
            f"The adapter in {folder} does not fit its base: {first_line(error)} Set `base` to the "
            "model that it was trained on."
        ) from None
    # peft would only warn, and the base alone would then pass for the fine-tuned model.
    absent = [key for key in outcome.missing_keys if "default" in key.split(".")]
    if strays := [*absent, *outcome.unexpected_keys]:
        raise InputError(
            f"The adapter in {folder} does not fit its base: {len(strays)} weights, such as "
            f"{strays[0]}, are in only one of them. Set `base` to the model that it was trained on."
        )
    # Merged into half-precision or quantized weights, an adapter's small changes would round away.
    exact = network.dtype == torch.float32 and not getattr(network, "is_quantized", False)
    if exact and network.device.type != "meta":
        return adapted.merge_and_unload().requires_grad_()
    return adapted.get_base_model()


def _fit_vocabulary(network: Any, weights: dict[str, torch.Tensor]) -> None:
    """Fine-tuning that adds tokens saves the grown embedding with the adapter."""
    embedding = network.get_input_embeddings()
    name = next(name for name, module in network.named_modules() if module is embedding)
    for key, tensor in weights.items():
        is_embedding = key.endswith((f"{name}.weight", f"{name}.base_layer.weight"))
        if is_embedding and len(tensor) != len(embedding.weight):
            network.resize_token_embeddings(len(tensor), mean_resizing=False)
