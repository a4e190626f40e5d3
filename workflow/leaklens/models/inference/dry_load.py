"""Loading a model without its weights' values, so that what would fail on a node fails at once."""

import copy
import warnings
from typing import Any

import torch
import transformers
from transformers import AutoModelForCausalLM
from transformers.quantizers.auto import AutoHfQuantizer

from leaklens.base import InputError, require_extra
from leaklens.models.inference.card import ModelFolders
from leaklens.models.inference.failures import first_line
from leaklens.models.inference.model import load_network
from leaklens.models.inference.network import auto_class, load_config
from leaklens.models.inference.offline import offline
from leaklens.models.inference.tokenizer import Tokenizer, foreign_tokenizer

_MINIATURE = {
    "vocab_size": 64,
    "hidden_size": 64,
    "intermediate_size": 64,
    "moe_intermediate_size": 16,
    "ffn_dim": 64,
    "ffn_hidden_size": 64,
    "word_embed_proj_dim": 64,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "num_kv_heads": 2,
    "head_dim": 32,
    "rotary_dim": 8,
    "pad_token_id": 0,
}
_MOST_MINIATURE_PARAMETERS = 50_000_000


@offline()
def dry_load(path: str, folders: ModelFolders, *, private_training: bool = False) -> int:
    """Raise what would keep a model from loading, and return its number of parameters.

    The number is the architecture's, since checkpoints also hold masks.
    """
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        config = load_config(folders.network)
        network = _without_weights(config)
    except Exception as error:  # A config's own checks raise errors of any class.
        raise InputError(
            f"{path} is not a causal language model that transformers loads without the model's "
            f"own code: {first_line(error)}"
        ) from None
    parameters = int(network.num_parameters())
    tokenizer = Tokenizer(folders.tokenizer)
    if tokenizer.chat_template is not None:
        tokenizer.chat_text([{"role": "user", "content": "Hello"}], "")
    if quantization := getattr(config, "quantization_config", None):
        _require_library(path, quantization)
    else:
        network = load_network(folders, "auto", {"device_map": "meta"})
        if tokenizer.backend.vocab_size > len(network.get_input_embeddings().weight):
            raise foreign_tokenizer(folders.tokenizer, len(network.get_input_embeddings().weight))
    if private_training:
        _require_gradients_by_sequence(path, config)
    return parameters


def _without_weights(config: Any) -> Any:
    with torch.device("meta"):
        return auto_class(config).from_config(copy.deepcopy(config), trust_remote_code=False)


def _require_library(path: str, quantization: dict[str, Any]) -> None:
    method = quantization.get("quant_method", "bitsandbytes")
    remedy = "Install that library, or name a checkpoint that is not quantized."
    try:
        quantizer = AutoHfQuantizer.from_config(quantization, pre_quantized=True)
    except (ImportError, ValueError, TypeError) as error:
        raise InputError(f"{path} is quantized ({method}): {first_line(error)} {remedy}") from None
    try:
        quantizer.validate_environment(device_map=None, weights_only=True)
    except ImportError as error:
        raise InputError(f"{path} is quantized ({method}): {first_line(error)} {remedy}") from None
    except (RuntimeError, ValueError):
        pass  # It wants a GPU, which the host that fetches need not have.


def _require_gradients_by_sequence(path: str, config: Any) -> None:
    """Refuse an architecture if a narrow copy of it fails a step through Opacus."""
    require_extra("privacy")
    from opacus import GradSampleModule  # Slow to import.

    tokens, positions = torch.ones(2, 4, dtype=torch.long), torch.arange(4).repeat(2, 1)

    def step(network: Any) -> None:
        network(input_ids=tokens, position_ids=positions, use_cache=False).logits.sum().backward()

    if (miniature := _miniature(config, step)) is None:
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            step(GradSampleModule(miniature, loss_reduction="sum", strict=False))
    except Exception as error:
        raise InputError(
            f"Opacus cannot take each sequence's gradient in {path} ({config.model_type}): "
            f"{first_line(error)}. Remove `privacy`, or fine-tune another architecture, such as "
            "Llama or GPT-NeoX."
        ) from None


def _miniature(config: Any, step: Any) -> Any:
    """Make a narrow copy of the architecture. None if it does not run at that size."""
    try:
        text = copy.deepcopy(config.get_text_config(decoder=True))
        sizes = {text.attribute_map.get(key, key): size for key, size in _MINIATURE.items()}
        text.update({key: size for key, size in sizes.items() if vars(text).get(key) is not None})
        if _without_weights(text).num_parameters() > _MOST_MINIATURE_PARAMETERS:
            return None
        network = AutoModelForCausalLM.from_config(text, dtype=torch.float32).train()
        step(network)
    except Exception:
        return None
    return network
