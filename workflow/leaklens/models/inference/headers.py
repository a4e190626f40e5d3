"""Vouching for an everyday checkpoint from its files' headers, without importing torch.

This never refuses a model. Whatever is not exactly as expected goes to `dry_load`, which decides.
"""

import math
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from leaklens.config.model_folders import chat_template, json_in
from leaklens.models.inference.card import ModelFolders, model_files, weight_names


class _Layout(NamedTuple):
    """How many tensors of weights an architecture has."""

    in_layer: int
    beside_layers: int
    """Without the head's matrix."""
    tied_by_default: bool


_LAYOUTS = {
    "gpt2": _Layout(12, 4, True),
    "gpt_neo": _Layout(13, 4, True),
    "gpt_neox": _Layout(12, 3, False),
    "gptj": _Layout(10, 4, False),
    "llama": _Layout(9, 2, False),
    "mistral": _Layout(9, 2, False),
    "qwen2": _Layout(12, 2, False),
    "qwen3": _Layout(11, 2, False),
}
_TOKENIZERS = re.compile(r"(GPT2|GPTNeoX|Llama|Qwen2|PreTrained)Tokenizer(Fast)?|TokenizersBackend")
# Older checkpoints also store attention masks and rotary frequencies.
_BUFFER = re.compile(r"\.(attn|attention)\.bias$|masked_bias$|inv_freq$")
_HEAD = re.compile(r"(lm_head|embed_out)\.weight")
_EMBEDDING = re.compile(r"(wte|embed_in|embed_tokens)\.weight$")
_LAYER = re.compile(r"(?:^|\.)(?:h|layers)\.(\d+)\.")


def parameters_from_headers(folders: ModelFolders) -> int | None:
    """The number of parameters of a model that is sure to load. None if it is not sure."""
    try:
        config = json_in(folders.network, "config.json")
        if (
            folders.adapter
            or "quantization_config" in config
            or not _tokenizer_fits(folders, config)
        ):
            return None
        return _count(_shapes(folders), config, _LAYOUTS[config["model_type"]])
    except Exception:  # Not these libraries' words, but the dry load's, say what is wrong.
        return None


def working_parameters(folder: Path) -> int | None:
    """About how many parameters each token is multiplied by. None without files of safetensors."""
    try:
        sizes = {name: math.prod(shape) for name, shape in _shapes(ModelFolders.of(folder)).items()}
    except (OSError, SafetensorError):
        return None
    has_own_head = any(map(_HEAD.fullmatch, sizes))
    return sum(n for name, n in sizes.items() if not (has_own_head and _EMBEDDING.search(name)))


def _tokenizer_fits(folders: ModelFolders, config: dict[str, Any]) -> bool:
    settings = json_in(folders.tokenizer, "tokenizer_config.json")
    return (
        _renders(chat_template(folders.tokenizer))
        and _TOKENIZERS.fullmatch(settings.get("tokenizer_class", "GPT2Tokenizer")) is not None
        and Tokenizer.from_file(str(folders.tokenizer / "tokenizer.json")).get_vocab_size(False)
        <= config["vocab_size"]
    )


def _renders(template: str | None) -> bool:
    if template is None:
        return True
    from jinja2.sandbox import ImmutableSandboxedEnvironment  # Only chat models pay for it.

    turns = [{"role": "user", "content": "Hello"}]
    compiled = ImmutableSandboxedEnvironment().from_string(template)
    return "Hello" in compiled.render(
        messages=turns, add_generation_prompt=True, bos_token="", eos_token=""
    )


def _shapes(folders: ModelFolders) -> dict[str, list[int]]:
    shapes: dict[str, list[int]] = {}
    for name in weight_names([file.name for file in model_files(folders.network)], folders.network):
        if not name.endswith(".json"):
            # Opening checks that the file is as long as its header says.
            with safe_open(folders.network / name, "numpy") as file:
                shapes |= {key: file.get_slice(key).get_shape() for key in file.keys()}  # noqa: SIM118
    return {name: shape for name, shape in shapes.items() if not _BUFFER.search(name)}


def _count(shapes: dict[str, list[int]], config: dict[str, Any], layout: _Layout) -> int | None:
    def setting(*keys: str) -> Any:
        return next(config[key] for key in keys if key in config)

    heads = [shapes.pop(name) for name in list(shapes) if _HEAD.fullmatch(name)]
    embeddings = [shape for name, shape in shapes.items() if _EMBEDDING.search(name)]
    matrix = [config["vocab_size"], setting("hidden_size", "n_embd")]
    tied = config.get("tie_word_embeddings", layout.tied_by_default)
    layers = Counter(int(found[1]) if (found := _LAYER.search(name)) else -1 for name in shapes)
    depth = setting("num_hidden_layers", "num_layers", "n_layer")
    if (
        layers != {-1: layout.beside_layers, **dict.fromkeys(range(depth), layout.in_layer)}
        or embeddings != [matrix]
        or (not tied and heads != [matrix])
    ):
        return None
    return sum(map(math.prod, [*shapes.values(), *([] if tied else heads)]))
