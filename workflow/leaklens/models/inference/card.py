"""Which model a run used, exactly. Imported while the DAG is built, so it stays light."""

import hashlib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, Self

from leaklens.base import Settings
from leaklens.config.model_folders import ADAPTER_CONFIG, has_tokenizer, json_in

# In the order in which transformers looks for them. Only the first that is there is read.
_WEIGHT_FORMATS = (
    ("model.safetensors",),
    ("model?*.safetensors", "model.safetensors.index.json"),
    ("pytorch_model.bin",),
    ("pytorch_model?*.bin", "pytorch_model.bin.index.json"),
    ("adapter_model.safetensors",),
    ("adapter_model.bin",),
)
_SETUP_FILES = (
    "config.json",
    ADAPTER_CONFIG,
    "added_tokens.json",
    "special_tokens_map.json",
    "tokenizer*.json",
    "tekken.json",
    "vocab.*",
    "merges.txt",
    "*.model",
    "*.tiktoken",
)
# Only chat prompts read these, so only their generations depend on them.
_CHAT_FILES = ("chat_template.jinja", "chat_template.json", "generation_config.json")


class Part(Settings):
    """A second folder or hub name that a model is made of."""

    path: str
    commit: str | None
    files: dict[str, str]


class ModelCard(Settings):
    """What identifies a fetched model: its commit, the hashes of its files, and its parts."""

    commit: str | None
    """The hub's commit. None for a folder."""
    files: dict[str, str]
    """The sha256 of each file that decides the model's output, the weights included."""
    weights: dict[str, str]
    """The sha256 of each file of weights."""
    parameters: int
    base: Part | None = None
    """The model that this adapter is put on."""
    tokenizer: Part | None = None
    """The tokenizer, where the config names one."""
    chat_template: str | None = None
    """The sha256 of the chat template when the model was fetched."""
    endpoint: str | None = None
    """Where a served model is. It has no files, and its `parameters` are 0."""


class ModelFolders(NamedTuple):
    """Where the parts of a model lie on this host."""

    network: Path
    """With config.json and the whole weights."""
    tokenizer: Path
    adapter: Path | None = None

    @classmethod
    def of(cls, own: Path, base: Path | None = None, tokenizer: Path | None = None) -> Self:
        """Assign the folders. An adapter that was saved without a tokenizer uses its base's."""
        if base is None:
            return cls(own, tokenizer or own)
        return cls(base, tokenizer or (own if has_tokenizer(own) else base), own)

    @property
    def own(self) -> Path:
        """The folder that the config names: the adapter's, if there is one."""
        return self.adapter or self.network


def model_files(folder: Path) -> list[Path]:
    """The files that decide the output of the model in a folder."""
    names = [path.name for path in folder.iterdir() if path.is_file()]
    return [folder / name for name in sorted(setup_names(names) + weight_names(names, folder))]


def tokenizer_files(folder: Path) -> list[Path]:
    """The files that decide how the tokenizer in a folder behaves."""
    return [folder / name for name in setup_names(file.name for file in folder.iterdir())]


def chat_files(folder: Path) -> list[Path]:
    """The further files that decide a model's answers to chat prompts."""
    return [folder / name for name in _CHAT_FILES if (folder / name).is_file()]


def chat_names(names: Iterable[str]) -> list[str]:
    """Of a model's file names, those that only chat prompts read."""
    return _matching(names, _CHAT_FILES)


def template_sha256(template: str | None) -> str | None:
    """Hash a chat template, if there is one."""
    return None if template is None else hashlib.sha256(template.encode()).hexdigest()


def setup_names(names: Iterable[str]) -> list[str]:
    """Of a model's file names, those of its config and its tokenizer."""
    return _matching(names, _SETUP_FILES)


def weight_names(names: list[str], folder: Path | None = None) -> list[str]:
    """Of a model's file names, those of the one weight format that is read, with its index.

    An index may list files of any name, and is read if it is in `folder`.
    """
    found = next(filter(None, (_matching(names, patterns) for patterns in _WEIGHT_FORMATS)), [])
    return sorted({*found, *(indexed_files(folder, found) & set(names) if folder else ())})


def indexed_files(folder: Path, names: list[str]) -> set[str]:
    """The files of weights that the indexes among `names` list."""
    indexes = (json_in(folder, name) for name in names if name.endswith(".index.json"))
    return {file for index in indexes for file in index.get("weight_map", {}).values()}


def _matching(names: Iterable[str], patterns: tuple[str, ...]) -> list[str]:
    return sorted(
        name
        for name in names
        if "/" not in name and any(fnmatchcase(name, pattern) for pattern in patterns)
    )


def read_card(path: Path) -> ModelCard:
    """Read the card that the step `fetch_model` wrote."""
    return ModelCard.model_validate_json(path.read_bytes())
