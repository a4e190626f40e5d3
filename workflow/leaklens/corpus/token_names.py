"""Which files make up one file of token ids, and where its tokenizer is. Planning imports this."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from leaklens.base import InputError

RANGE_SUFFIX = ".tokens"
BLOCK_TOKENS = 2**20
"""Files are read, and split, in blocks of this many tokens."""

_PIECE = re.compile(r"(.*)-(\d+)-of-(\d+)\.bin")
_BESIDE = re.compile(
    r".*(?:\.idx|\.index|\.metadata|\.loss|\.csv\.gz|_(?:doc|document|sample|shuffle)_i(?:nde|d)x\.npy)"
    r"|tokenizer(?:_config)?\.json|special_tokens_map\.json|vocab\.json|merges\.txt"
)
_TOKENIZER_FILES = ("tokenizer.json", "vocab.json", "merges.txt", "tokenizer_config.json")


class TokenRange(NamedTuple):
    """The documents of a large file that end in one of its `parts` equal runs of blocks."""

    path: Path
    part: int = 0
    parts: int = 1

    def written(self) -> str:
        """The content of the small file that stands for this range as a shard."""
        return json.dumps([str(self.path.absolute()), self.part, self.parts])


def range_of(shard: Path) -> TokenRange:
    """The range that a shard stands for: all of a token file, or the part that it names."""
    if shard.suffix != RANGE_SUFFIX:
        return TokenRange(shard)
    path, part, parts = json.loads(shard.read_text())
    return TokenRange(Path(path), part, parts)


def main_file(path: Path) -> Path | None:
    """The file that stands for this one as a shard. None for one that holds no tokens of its own."""
    if piece := _PIECE.fullmatch(path.name):
        if path.with_name(f"{piece[1]}.idx").exists():
            return pieces_of(path)[0]
    elif path.suffix == ".idx":
        found = [path.with_suffix(".bin"), *sorted(path.parent.glob(f"{path.stem}-*-of-*.bin"))]
        return next((file for file in found if file.exists()), found[0])
    return None if _BESIDE.fullmatch(path.name) else path


def pieces_of(path: Path) -> list[Path]:
    """The files that together hold a token file's ids.

    Pythia's `.bin` comes in numbered pieces under one index.
    """
    piece = _PIECE.fullmatch(path.name)
    if not piece or not path.with_name(f"{piece[1]}.idx").exists():
        return [path]
    return sorted(path.parent.glob(f"{piece[1]}-*-of-{piece[3]}.bin"))


def sidecar(path: Path, suffix: str) -> Path | None:
    """The file with this suffix that belongs to a token file, if there is one."""
    piece = _PIECE.fullmatch(path.name)
    stems = (path.name, path.stem, piece[1] if piece else path.stem)
    return next((file for stem in stems if (file := path.with_name(stem + suffix)).exists()), None)


def files_beside(path: Path) -> list[Path]:
    """All other files that decide a token file's documents."""
    found = (sidecar(path, suffix) for suffix in (".idx", ".index", ".metadata", ".csv.gz"))
    return [*pieces_of(path)[1:], *filter(None, found)]


def tokenizer_files(name: str) -> dict[str, Path]:
    """Find a tokenizer's files in a folder or a tokenizer.json, or fetch them from the hub."""
    path = Path(name).expanduser()
    if path.is_file():
        return {"tokenizer.json": path}
    folder = path if path.is_dir() else _fetched(name)
    files = {file: folder / file for file in _TOKENIZER_FILES if (folder / file).is_file()}
    if "tokenizer.json" not in files and not {"vocab.json", "merges.txt"} <= files.keys():
        raise InputError(
            f"The tokenizer {name} has no tokenizer.json, nor vocab.json and merges.txt. Save it "
            "with `save_pretrained`, and name that folder."
        )
    return files


def _fetched(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if not isinstance(cached := try_to_load_from_cache(name, "tokenizer.json"), str):
            hf_hub_download(name, "tokenizer_config.json")
            cached = hf_hub_download(name, "tokenizer.json")
    except Exception:  # The hub's client and its HTTP library share no base class.
        raise InputError(
            f"The tokenizer {name} is no file or folder here, and the hub gives no tokenizer.json "
            "under that name. Check it, or name a folder that holds the tokenizer."
        ) from None
    return Path(cached).parent
