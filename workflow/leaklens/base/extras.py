"""The optional packages: whether they are installed, and how to install them."""

import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from leaklens.base.errors import InputError


class Extra(NamedTuple):
    """What an extra of pyproject.toml is for, and what it installs."""

    purpose: str
    requirements: dict[str, str]
    """By the name that each is imported under."""


EXTRAS = {
    "near-duplicates": Extra("Finding near-duplicates", {"datasketch": "datasketch>=2,<3"}),
    "privacy": Extra("Training with differential privacy", {"opacus": "opacus>=1.6,<2"}),
    "sentencepiece": Extra(
        "A tokenizer that is only a SentencePiece model",
        {"sentencepiece": "sentencepiece>=0.2,<1", "google.protobuf": "protobuf>=7.37"},
    ),
    "served": Extra("Asking a served model", {"openai": "openai>=3.76,<4"}),
    "share": Extra("Searching the PDFs that are to be shared", {"pypdf": "pypdf>=7,<8"}),
    "workbooks": Extra("A workbook", {"odfdo": "odfdo>=3.27,<4", "openpyxl": "openpyxl>=3.1,<4"}),
}


def require_extra(name: str) -> None:
    """Raise an InputError unless the extra is installed. Call it outside any `except Exception`."""
    if advice := advice_if_missing(name):
        raise InputError(advice)


def advice_if_missing(name: str) -> str | None:
    """Say how to install the extra, or return None if it is there. Nothing of it is imported."""
    purpose, requirements = EXTRAS[name]
    if all(map(_is_installed, requirements)):
        return None
    # leaklens is not on PyPI, so `leaklens[name]` could fetch somebody else's package.
    command = shlex.join([sys.executable, "-m", "pip", "install", *requirements.values()])
    return f"{purpose} needs the extra `{name}`, which is not installed. Run: {command}"


def needs_sentencepiece(folder: Path) -> bool:
    """Whether transformers must convert the folder's tokenizer from a SentencePiece model."""
    return not (folder / "tokenizer.json").is_file() and any(folder.glob("*.model"))


def _is_installed(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # The package that would hold it is missing too.
        return False
