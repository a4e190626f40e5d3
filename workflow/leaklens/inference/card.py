"""Which model a run used, exactly. Imported while the DAG is built, so it stays light."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from leaklens.settings import Settings

# In the order in which transformers looks for them. Only the first that is there is read.
_WEIGHT_FORMATS = (
    ("model.safetensors",),
    ("model?*.safetensors", "model.safetensors.index.json"),
    ("pytorch_model.bin",),
    ("pytorch_model?*.bin", "pytorch_model.bin.index.json"),
)
# generation_config.json is not here: decoding never reads it.
_SETUP_FILES = (
    "config.json",
    "added_tokens.json",
    "special_tokens_map.json",
    "tokenizer*.json",
    "tekken.json",
    "vocab.*",
    "merges.txt",
    "*.model",
    "*.tiktoken",
)


class ModelCard(Settings):
    commit: str | None
    """The hub's commit. None for a folder."""
    files: dict[str, str]
    """The sha256 of each file that decides the model's output, the weights included."""
    weights: dict[str, str]
    """The sha256 of each file of weights."""
    parameters: int


def model_files(folder: Path) -> list[Path]:
    """The files that decide the output of the model in a folder."""
    names = [path.name for path in folder.iterdir() if path.is_file()]
    return [folder / name for name in sorted(setup_names(names) + weight_names(names))]


def setup_names(names: Iterable[str]) -> list[str]:
    """Of a model's file names, those of its config and its tokenizer."""
    return _matching(names, _SETUP_FILES)


def weight_names(names: list[str]) -> list[str]:
    """Of a model's file names, those of the one weight format that is read, with its index."""
    return next(filter(None, (_matching(names, patterns) for patterns in _WEIGHT_FORMATS)), [])


def _matching(names: Iterable[str], patterns: tuple[str, ...]) -> list[str]:
    return sorted(
        name
        for name in names
        if "/" not in name and any(fnmatchcase(name, pattern) for pattern in patterns)
    )
