"""A checkpoint's weights, loaded whole or refused."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    GenerationConfig,
)

from leaklens.base import InputError
from leaklens.config.model_folders import DEQUANTIZED
from leaklens.models.inference.failures import first_line, is_out_of_memory, too_large


def load_config(folder: Path) -> Any:
    """Read a checkpoint's config, without running code of the model's own."""
    config = AutoConfig.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    quantization = getattr(config, "quantization_config", None) or {}
    if quantization.get("quant_method") in DEQUANTIZED:
        quantization["dequantize"] = True
    return config


def auto_class(config: Any, whole: bool = False) -> Any:
    """Choose the class of transformers that loads this config.

    Of a multimodal model it loads the language model alone, if transformers has that and the
    `whole` is not needed.
    """
    is_multimodal = (
        type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and not config.is_encoder_decoder
    )
    if is_multimodal and (whole or type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING):
        return AutoModelForImageTextToText
    return AutoModelForCausalLM


def invocation_tokens(network: Any) -> list[int]:
    """The tokens from which on an activated LoRA acts. Empty for any other network."""
    config = getattr(network, "active_peft_config", None)
    return list(getattr(config, "alora_invocation_tokens", None) or [])


def load_checkpoint(
    folder: Path, dtype: str, placement: dict[str, Any], whole: bool = False
) -> Any:
    """Load a checkpoint, and refuse one that lacks weights or does not fit in memory."""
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
    for module in network.modules():
        # bitsandbytes would repack these weights on some CPUs, and then pass no gradient through.
        if hasattr(module, "support_avx512bf16_for_cpu"):
            module.support_avx512bf16_for_cpu = False
    # `generate` fills in from here whatever a call leaves unset.
    network.generation_config = GenerationConfig()
    return network.eval()
