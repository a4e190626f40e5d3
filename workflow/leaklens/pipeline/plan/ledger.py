"""Content keys for the user's files, without reading every shard on every run.

A file keeps its key while its path, size, mtime and ctime stay. `cp -p` and `touch` can set an mtime,
but nothing can set a ctime, and NFS and Lustre keep it, as they need not an inode's number.

A large shard that is new gets a key from those, and the first job to read it records its sha256. A
shard that turns up later with the same size is hashed, and takes over the key if it is the same
content, touched or copied.
"""

import errno
import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from leaklens.base import InputError, content_key
from leaklens.base.storage import sha256_of, write_json
from leaklens.pipeline.plan.job import Source

ALWAYS_HASHED_BYTES = 2**20
_MOST_WATCHED_FILES = 200
# Lustre keeps whole seconds, so a file this young could change again and keep its ctime.
_TICK_NS = 2 * 10**9

Fingerprint = tuple[int, int, int]


def fingerprint(path: Path) -> Fingerprint:
    """Give a file's size, mtime and ctime, one of which changes whenever its content does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def unless_read_only() -> Iterator[None]:
    """Pass over a failure to write, so that a plan can be made from results that are read-only."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise


def record_sha256(entry: Path, sha256: str) -> None:
    """Note the hash that a job found for a large shard, or check it against the noted one."""
    known = json.loads(entry.read_text())
    if known["sha256"] is None:
        write_json(entry, {**known, "sha256": sha256})
    elif known["sha256"] != sha256:
        raise InputError(
            f"{known['path']} has new content, but its old size and time stamp. "
            "Run `touch` on it, and start the workflow again."
        )


class Ledger:
    """Gives the user's files their content keys, and remembers those of large ones."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def shard(self, path: Path) -> Source:
        """Give a shard its key, without reading it if it is large and new."""
        size, mtime, ctime = seen = fingerprint(path)
        if size <= ALWAYS_HASHED_BYTES:
            return self.file(path)
        entry = self._entry("shards", path, size, mtime)
        if entry.exists() and not _is_about(entry, ctime):
            entry = self._entry("shards", path, *seen)
        if entry.exists():
            known = json.loads(entry.read_text())
        else:
            known = {"path": str(path), "size": size, "ctime": ctime}
            known |= {"key": entry.stem, "sha256": None}
            if earlier := self._keys_by_size.get(size):
                known["sha256"] = sha256_of(path)
                known["key"] = earlier.get(known["sha256"], entry.stem)
            with unless_read_only():
                write_json(entry, known)
        watched = {str(path): seen}
        return Source(
            path, known["key"], size, sha256=known["sha256"], watched=watched, entry=entry
        )

    def file(self, path: Path) -> Source:
        """Give a file a key that stands for its content."""
        seen = fingerprint(path)
        sha256 = self._sha256(path, seen)
        return Source(path, content_key(sha256), seen[0], sha256=sha256, watched={str(path): seen})

    def folder(self, path: Path, files: Sequence[Path]) -> Source:
        """Give a folder a key that stands for the names and the content of these files in it."""
        seen = {str(file): fingerprint(file) for file in sorted(files)}
        names = [str(Path(file).relative_to(path)) for file in seen]
        size = sum(size for size, *_ in seen.values())
        if len(seen) <= _MOST_WATCHED_FILES:
            hashes = [self._sha256(Path(file), seen[file]) for file in seen]
            return Source(path, content_key(names, hashes), size, watched=seen)
        entry = self._entry("folders", path, seen)
        if entry.exists():
            return Source(path, json.loads(entry.read_text()), size)
        key = content_key(names, [sha256_of(Path(file)) for file in seen])
        _remember(entry, key, max(ctime for *_, ctime in seen.values()))
        return Source(path, key, size)

    def _sha256(self, path: Path, seen: Fingerprint) -> str:
        if seen[0] <= ALWAYS_HASHED_BYTES:
            return sha256_of(path)
        entry = self._entry("hashes", path, seen)
        if entry.exists():
            return str(json.loads(entry.read_text()))
        _remember(entry, sha256 := sha256_of(path), seen[2])
        return sha256

    def _entry(self, sort: str, path: Path, *seen: object) -> Path:
        return self._folder / sort / f"{content_key(str(path.resolve()), *seen)}.json"

    @cached_property
    def _keys_by_size(self) -> dict[int, dict[str, str]]:
        keys: dict[int, dict[str, str]] = defaultdict(dict)
        for entry in sorted(self._folder.glob("shards/*.json")):
            known = json.loads(entry.read_text())
            if known["sha256"] is not None:
                keys[known["size"]].setdefault(known["sha256"], known["key"])
        return keys


def _is_about(entry: Path, ctime: int) -> bool:
    """Whether an entry is of the file as it is now.

    The first release noted no ctime, so its entry holds if it was written after the last change.
    """
    known = json.loads(entry.read_text())
    return bool(known["ctime"] == ctime if "ctime" in known else ctime < entry.stat().st_mtime_ns)


def _remember(entry: Path, value: str, ctime: int) -> None:
    if time.time_ns() - ctime > _TICK_NS:
        with unless_read_only():
            write_json(entry, value)
