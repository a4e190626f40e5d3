"""Content keys for the user's files, without reading every shard on every run.

A file keeps its key while its path, size and mtime stay. A large shard that is new gets a key from
those three, and the first job to read it records its sha256. A shard that turns up later with the
same size is hashed, and takes over the key if it is the same content, touched or copied.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from leaklens.errors import InputError
from leaklens.plan.job import Source
from leaklens.settings import content_key
from leaklens.storage.files import sha256_of, write_json

ALWAYS_HASHED_BYTES = 2**20
_MOST_WATCHED_FILES = 200


def signature(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def record_sha256(entry: Path, sha256: str) -> None:
    known = json.loads(entry.read_text())
    if known["sha256"] is None:
        write_json(entry, {**known, "sha256": sha256})
    elif known["sha256"] != sha256:
        raise InputError(
            f"{known['path']} has new content, but its old size and time stamp. "
            "Run `touch` on it, and start the workflow again."
        )


class Ledger:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def shard(self, path: Path) -> Source:
        size, mtime = seen = signature(path)
        if size <= ALWAYS_HASHED_BYTES:
            return self.file(path)
        entry = self._folder / "shards" / f"{content_key(str(path.resolve()), size, mtime)}.json"
        if entry.exists():
            known = json.loads(entry.read_text())
        else:
            known = {"path": str(path), "size": size, "key": entry.stem, "sha256": None}
            if earlier := self._keys_by_size.get(size):
                known["sha256"] = sha256_of(path)
                known["key"] = earlier.get(known["sha256"], entry.stem)
            write_json(entry, known)
        watched = {str(path): seen}
        return Source(
            path, known["key"], size, sha256=known["sha256"], watched=watched, entry=entry
        )

    def file(self, path: Path) -> Source:
        seen = signature(path)
        sha256 = self._sha256(path, seen)
        return Source(path, content_key(sha256), seen[0], sha256=sha256, watched={str(path): seen})

    def folder(self, path: Path, files: Sequence[Path]) -> Source:
        """A folder that counts by the names and the content of these files in it."""
        seen = {str(file): signature(file) for file in sorted(files)}
        names = [str(Path(file).relative_to(path)) for file in seen]
        size = sum(size for size, _ in seen.values())
        if len(seen) <= _MOST_WATCHED_FILES:
            hashes = [self._sha256(Path(file), seen[file]) for file in seen]
            return Source(path, content_key(names, hashes), size, watched=seen)
        entry = self._folder / "folders" / f"{content_key(str(path.resolve()), seen)}.json"
        if not entry.exists():
            write_json(entry, content_key(names, [sha256_of(Path(file)) for file in seen]))
        return Source(path, json.loads(entry.read_text()), size)

    def _sha256(self, path: Path, seen: tuple[int, int]) -> str:
        if seen[0] <= ALWAYS_HASHED_BYTES:
            return sha256_of(path)
        entry = self._folder / "hashes" / f"{content_key(str(path.resolve()), seen)}.json"
        if not entry.exists():
            write_json(entry, sha256_of(path))
        return str(json.loads(entry.read_text()))

    @cached_property
    def _keys_by_size(self) -> dict[int, dict[str, str]]:
        keys: dict[int, dict[str, str]] = defaultdict(dict)
        for entry in sorted(self._folder.glob("shards/*.json")):
            known = json.loads(entry.read_text())
            if known["sha256"] is not None:
                keys[known["size"]].setdefault(known["sha256"], known["key"])
        return keys
