"""Atomic writes and file hashes."""

import glob
import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leaklens.base.storage import access


@contextmanager
def replacing(path: Path, *, private: bool = False, durable: bool = True) -> Iterator[Path]:
    """Give a temporary file that takes the name `path` only once it is whole and on disk.

    A private file is readable by its owner alone from its first byte, and once it is whole by
    the study's group, if it has one. A file that is written anew whenever it is needed need not
    be `durable`, which saves the wait for the disk.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    rules = access.current()
    private = private or rules.makes_private(path)
    partial.touch(mode=0o600 if private else 0o666, exist_ok=False)
    try:
        yield partial
        if durable:
            with partial.open("rb") as written:
                os.fsync(written.fileno())
        if private:
            os.chown(partial, -1, rules.group_id())
            partial.chmod(rules.private_mode)  # Some writers make the file anew.
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str, *, private: bool = False) -> None:
    """Write UTF-8 text atomically, with its line ends as they are."""
    with replacing(path, private=private) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: object, *, private: bool = False) -> None:
    """Write a value as indented JSON, atomically."""
    write_text(path, json.dumps(value, indent=1) + "\n", private=private)


def copy_file(source: Path, target: Path) -> None:
    """Copy a small file atomically."""
    with replacing(target) as partial:
        partial.write_bytes(source.read_bytes())


def sha256_of(path: Path) -> str:
    """Hash a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def create_once(path: Path, text: str, *, private: bool = False) -> None:
    """Write a file unless it is there. Of processes that race, one wins, and all read the same."""
    if path.exists():
        return
    candidate = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    write_text(candidate, text, private=private)
    try:
        os.link(candidate, path)
    except FileExistsError:
        pass
    except OSError:  # A file system without hard links.
        candidate.replace(path)
    finally:
        candidate.unlink(missing_ok=True)


def remove_partials(path: Path) -> None:
    """Delete what a killed job left of this output, and of its checkpoint's next state."""
    for partial in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        if partial.is_file():
            partial.unlink(missing_ok=True)


def checkpoint_path(output: Path) -> Path:
    """Where the job that makes this output keeps its checkpoint."""
    return output.with_name(f"{output.name}.checkpoint")
