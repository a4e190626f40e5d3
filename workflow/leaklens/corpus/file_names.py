"""The names of a copy's files, which may have held somebody's name."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

_SUFFIXES = re.compile(
    r"(?i)(?:\.(?:jsonl?|ndjson|[ct]sv|parquet|arrow|feather|txt|md))?"
    r"(?:\.(?:zstd?|gz|bz2|xz))?\Z"
)


def name_parts(name: str) -> list[str]:
    """The folders, and the file's name without the suffixes of its format."""
    return _SUFFIXES.sub("", name, count=1).split("/")


def renamed(name: str, parts: Sequence[str]) -> str:
    """A name with others in place of its `name_parts`. The path stays inside its folder."""
    if list(parts) == (old := name_parts(name)):
        return name
    safe = (re.sub(r"[/\0]|^\.", "_", part) or "_" for part in parts)
    return "/".join(safe) + name[len("/".join(old)) :]


def unused_path(folder: Path, name: str, repeats: Counter[str]) -> Path:
    """A path for this name that no file has yet.

    Two names that became the same get a number. `repeats` has the last one of each.
    """
    *folders, stem = name_parts(name)
    path = folder / name
    while path.exists():
        repeats[name] += 1
        path = folder / renamed(name, [*folders, f"{stem}-{repeats[name] + 1}"])
    return path
