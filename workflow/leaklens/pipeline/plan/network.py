"""What a model's own files tell of its network, without loading it."""

from pathlib import Path
from typing import Any

from leaklens.config import Config, Model, network_folder
from leaklens.config.model_folders import (
    ADAPTER_CONFIG,
    fetched_folder,
    json_in,
    longest_batched,
)

_UNBATCHED = ("minimax", "openai-gpt", "prophetnet", "recurrent_gemma", "rwkv", "xlm")


def own_folder(spec: Model) -> Path | None:
    """Give the folder of a local model's files, if they have been fetched."""
    if spec.path is None or spec.endpoint is not None:
        return None
    return fetched_folder(spec.path, spec.revision)


def network_config(config: Config, model: str) -> dict[str, Any]:
    """Read config.json of a model or of its base. It is empty while the model is not fetched."""
    spec = config.models[model]
    if spec.train and spec.train.base in config.models:
        return network_config(config, spec.train.base)
    folder = network_folder(spec)
    return json_in(folder, "config.json") if folder else {}


def slow_path(config: Config, model: str) -> str | None:
    """Say what the model runs one at a time, if anything. A job finds that out for itself."""
    folder, network = own_folder(config.models[model]), network_config(config, model)
    is_activated = folder and json_in(folder, ADAPTER_CONFIG).get("alora_invocation_tokens")
    if network.get("model_type") in _UNBATCHED or is_activated:
        return "all sequences"
    if limit := longest_batched(network):
        return f"sequences of more than {limit:,} tokens"
    return None
