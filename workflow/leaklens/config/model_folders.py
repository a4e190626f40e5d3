"""What a model's folder says of the model, read without transformers or a network."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from leaklens.base import InputError

ADAPTER_CONFIG = "adapter_config.json"
TOKENIZER_FILES = ("tokenizer.json", "tekken.json", "vocab.*", "*.model", "*.tiktoken")
DEQUANTIZED = ("fp8", "mxfp4", "mxfp8")
"""transformers computes in these formats with kernels from the hub, so they are widened instead."""


def fetched_folder(path: str, revision: str | None = None) -> Path | None:
    """The folder itself, or a hub model's place in the hub's cache if it is there."""
    if (folder := Path(path).expanduser()).is_dir():
        return folder
    # Not the hub client's own look-up, whose import would slow every start of the workflow.
    from huggingface_hub.constants import HF_HUB_CACHE

    repository = Path(HF_HUB_CACHE, f"models--{path.replace('/', '--')}")
    reference = repository / "refs" / (revision or "main")
    commit = reference.read_text().strip() if reference.is_file() else revision
    if commit and (snapshot := repository / "snapshots" / commit).is_dir():
        return snapshot
    return None


def json_in(folder: Path, name: str) -> dict[str, Any]:
    """One of a model's JSON files. Empty if the model has none of this name."""
    try:
        values = json.loads((folder / name).read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        values = None
    if not isinstance(values, dict):
        raise InputError(f"{folder / name} is not a JSON object. Save or copy it again.")
    return values


def is_adapter(folder: Path) -> bool:
    """Whether a folder holds a PEFT adapter."""
    return (folder / ADAPTER_CONFIG).is_file()


def named_base(adapter: Path) -> tuple[str | None, str | None]:
    """The path and the revision of the model that an adapter was trained on."""
    config = json_in(adapter, ADAPTER_CONFIG)
    return config.get("base_model_name_or_path") or None, config.get("revision")


def stays_quantized(folder: Path) -> bool:
    """Whether a checkpoint's weights are quantized, and are computed with as they are."""
    quantization = json_in(folder, "config.json").get("quantization_config")
    return quantization is not None and quantization.get("quant_method") not in DEQUANTIZED


def stored_dtype(folder: Path) -> str:
    """The precision that a checkpoint was saved in, or that a quantized one computes in."""
    config = json_in(folder, "config.json")
    parts = (config, config.get("text_config") or {})
    named = [part.get(key) for part in parts for key in ("dtype", "torch_dtype")]
    return next((name for name in named if name in ("bfloat16", "float16")), "float32")


def checkpoints_in(folder: Path) -> list[Path]:
    """The checkpoints in a trainer's output folder, the last one last. None in a model's own."""
    if is_adapter(folder) or (folder / "config.json").is_file():
        return []
    found = (path for path in folder.glob("checkpoint-*") if path.is_dir())
    by_step = {int(step): path for path in found if (step := path.name.partition("-")[2]).isdigit()}
    return [by_step[step] for step in sorted(by_step)]


def longest_batched(config: dict[str, Any]) -> int | None:
    """The length from which a model's config rules out batches, if there is one.

    Past this many tokens the model reads all earlier ones differently, so no cache holds.
    """
    config = config.get("text_config") or config
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    if rope.get("rope_type", rope.get("type")) in ("longrope", "su"):
        key = "original_max_position_embeddings"
        return config.get(key) or rope.get(key)
    return config.get("keep_window_size")


def gguf_remedy(path: str) -> str:
    """Say how a GGUF model is audited."""
    return (
        f"{path} is a GGUF model, which is audited through a server. Run `llama-server -m "
        "FILE.gguf`, and give the model `endpoint: http://127.0.0.1:8080/v1` and any name as `path`."
    )


def has_tokenizer(folder: Path) -> bool:
    """Whether a folder holds a tokenizer's vocabulary."""
    return any(next(folder.glob(pattern), None) for pattern in TOKENIZER_FILES)


def lacks_its_template(snapshot: Path) -> bool:
    """Whether the hub lists a chat template for this commit that the cache does not hold."""
    listed = json_in(snapshot.parent.parent / "trees", f"{snapshot.name}.json").get("files", {})
    return "chat_template.jinja" in listed and not (snapshot / "chat_template.jinja").is_file()


def added_tokens(folder: Path) -> frozenset[str]:
    """The tokens that were added to the tokenizer in a folder."""
    file = folder.absolute() / "tokenizer.json"
    return _added_tokens(file, file.stat().st_ctime_ns) if file.exists() else frozenset()


@cache  # The file can have 30 MB, and an audit loads its config many times.
def _added_tokens(file: Path, changed: int) -> frozenset[str]:
    added = json_in(file.parent, file.name).get("added_tokens", [])
    return frozenset(token["content"] for token in added)


def chat_template(folder: Path) -> str | None:
    """The template beside a tokenizer, from the first of the places where transformers saves it."""
    if (file := folder / "chat_template.jinja").is_file():
        return file.read_text(encoding="utf-8") or None
    for name in ("tokenizer_config.json", "chat_template.json"):
        template = json_in(folder, name).get("chat_template")
        if isinstance(template, list):
            template = {entry["name"]: entry["template"] for entry in template}.get("default")
        if template:
            return str(template)
    return None
