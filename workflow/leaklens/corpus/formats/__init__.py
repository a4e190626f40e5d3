"""The formats of shards. Each module here is one, and calls it `FORMAT`.

Planning imports them all for their suffixes, so a module imports pyarrow and the like only inside
the functions that read and write.
"""

import importlib
import pkgutil
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, ClassVar

from leaklens.base import COMPRESSIONS, InputError
from leaklens.base.storage import replacing
from leaklens.corpus.batch import Batch, Edited
from leaklens.corpus.reading import Reading
from leaklens.corpus.streams import HashedFile, content_head, decompressed_chunks

_SIGNATURE_BYTES = 512


class OpenShard:
    """What a format reads from. Either way of reading also hashes the file."""

    def __init__(
        self,
        path: Path,
        reading: Reading,
        file: BinaryIO,
        batch_bytes: int,
        *,
        all_fields: bool,
        is_glance: bool = False,
    ) -> None:
        self.is_glance = is_glance
        """Only the start is wanted, so nothing needs hashing or a warning."""
        self.path, self.reading = path, reading
        self.batch_bytes, self.all_fields = batch_bytes, all_fields
        self.listed_bytes = 0
        """The size of the files that the shard lists, if it is a list of files."""
        self._file, self._hashed = file, HashedFile(file)
        self._head = file.read(_SIGNATURE_BYTES)
        file.seek(0)

    def chunks(self) -> Iterator[bytes]:
        """The decompressed content, from start to end."""
        return decompressed_chunks(self.path, self._hashed, self._head, self.batch_bytes)

    def seekable(self) -> BinaryIO:
        """The file itself. Hashing then takes a pass of its own."""
        while not self.is_glance and self._hashed.read(2**20):
            pass
        self._file.seek(0)
        return self._file

    def notes(self) -> dict[str, Any]:
        """The file's hash and size, once all of it is read."""
        size = self.listed_bytes or self._hashed.position
        return {"sha256": self._hashed.digest.hexdigest(), "bytes": size}


class ShardFormat(ABC):
    """How the files of one format are told, read and copied."""

    suffixes: ClassVar[tuple[str, ...]]
    """A folder's files with these are shards."""
    signature: ClassVar[bytes]
    """A pattern for the first bytes after decompression. It overrules the suffix."""
    is_streamed: ClassVar[bool] = True
    """Read through `OpenShard.chunks`, so that it may have any of the compressions."""
    companions: ClassVar[tuple[str, ...]] = ()
    """The names of files beside a shard that describe it and hold no documents."""

    @abstractmethod
    def batches(self, shard: OpenShard, after_line: int) -> Iterator[Batch]:
        """Yield the shard's lines in batches, from after `after_line`."""

    @abstractmethod
    def write(self, source: Path, edits: Iterable[Edited], target: BinaryIO) -> None:
        """Write the copy of `source`. `target` compresses it as the source is."""

    def resembles(self, head: bytes, reading: Reading) -> bool:
        """Whether a file that starts so is of this format.

        It is asked of a file that no signature and no suffix tells, such as a scrubbed copy.
        """
        return False

    def belongs(self, path: Path, reading: Reading) -> bool:
        """Whether a file with one of the suffixes is part of the corpus in whose folder it lies."""
        return True

    def publish(self, copy: Path, original: Path, folder: Path, name: str) -> None:
        """Put a scrubbed copy into the corpus's folder."""
        with replacing(folder / name, private=True) as partial:
            partial.unlink()
            try:
                partial.hardlink_to(copy)  # So that a large corpus takes its room only once.
            except OSError:
                partial.touch(mode=0o600)
                shutil.copyfile(copy, partial)


@cache
def shard_formats() -> dict[str, ShardFormat]:
    """Every format, by the name of its module."""
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return {name: importlib.import_module(f"{__name__}.{name}").FORMAT for name in names}


@cache
def formats_by_suffix() -> dict[str, ShardFormat]:
    """Every format by its suffixes, with each compression's that it may have."""
    packed = [suffix for compression in COMPRESSIONS for suffix in compression.suffixes]
    return {
        suffix + packing: known
        for known in shard_formats().values()
        for suffix in known.suffixes
        for packing in (packed if known.is_streamed else [""])
    }


def format_named(name: str) -> ShardFormat | None:
    """The format that a file's name tells, if any."""
    *_, inner, outer = ["", "", *name.lower().split(".")[1:]]
    return formats_by_suffix().get(f".{inner}.{outer}") or formats_by_suffix().get(f".{outer}")


def format_for(path: Path, reading: Reading) -> ShardFormat:
    """Tell a file's format by its first bytes, or else by its name.

    What nothing tells is read as JSON Lines, whose errors say what is wrong with it.
    """
    if format_named(path.name) is shard_formats()["tokens"]:
        return shard_formats()["tokens"]  # Its first ids may look like any signature.
    head, known = content_head(path), shard_formats().values()
    named, signed = format_named(path.name), [one for one in known if re.match(one.signature, head)]
    if signed and not signed[0].is_streamed:
        with path.open("rb") as file:
            if not head.startswith(file.read(16)):
                raise InputError(f"{path} is compressed twice. Decompress it once.")
    return (
        next(iter(signed), None)
        or (named if named and named.is_streamed else None)
        or next((one for one in known if one.resembles(head, reading)), None)
        or shard_formats()["json_lines"]
    )
