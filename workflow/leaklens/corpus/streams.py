"""A shard's bytes: hashed as they are read, decompressed, and checked to be whole."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from leaklens.base import COMPRESSIONS, DAMAGE, InputError, compression_of

HEAD_BYTES = 2**16

_REPACK = "Unpack it, and name the files or the folder inside."
_NO_SHARDS = {
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`.",
    rb"(\.\./)*(\.git)?/annex/objects/": "a git-annex pointer, not the data. Run `git annex get`.",
    rb"PK\x03\x04": f"a zip archive or a workbook. {_REPACK} Save a sheet as CSV.",
    rb"(?s:.{257})ustar[\0 ][0 ]": f"a tar archive. {_REPACK}",
    rb"%PDF-": "a PDF document. Save its text as .txt.",
    b"|".join(known.signature for known in COMPRESSIONS if known.signature): (
        "compressed twice. Decompress it once."
    ),
}
_WEB_PAGE = rb"(\xef\xbb\xbf)?\s*<"


class HashedFile(io.RawIOBase):
    """Reads a file once, from its start, and hashes what passes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.digest = hashlib.sha256()
        self.position = 0

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(size)
        self.digest.update(data)
        self.position += len(data)
        return data


def open_shard(path: Path) -> BinaryIO:
    """Open a file for reading, or raise an error that says why it cannot be."""
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def content_head(path: Path) -> bytes:
    """Read a file's first bytes after decompression."""
    with open_shard(path) as file, refusing_damage(path):
        compression = compression_of(file.read(16))
        file.seek(0)
        return bytes(compression.reader(file).read(HEAD_BYTES))


def decompressed_chunks(path: Path, file: HashedFile, head: bytes, size: int) -> Iterator[bytes]:
    """The content of a file that starts with `head`, `size` bytes at a time."""
    compression = compression_of(head)
    is_blank = not head.strip(b"\xef\xbb\xbf \t\r\n") and path.stat().st_size == len(head)
    if is_blank:
        raise InputError(f"{path} is empty. Copy or download it again, or leave it out.")
    stream = compression.reader(cast(BinaryIO, file))
    with refusing_damage(path):
        chunk = stream.read(max(size, len(head)))
        if re.match(_WEB_PAGE, chunk):
            raise InputError(
                f"{path} is an HTML or XML page, as a failed download leaves. Download it again."
            )
        refuse_impostor(path, chunk)
        while chunk:
            yield chunk
            chunk = stream.read(size)


def refuse_impostor(path: Path, content: bytes) -> None:
    """Refuse a file that is a pointer, an archive or a PDF, or is compressed twice."""
    if re.match(rb'\{ *"', content):
        return
    for signature, what in _NO_SHARDS.items():
        if re.match(signature, content):
            raise InputError(f"{path} is {what}")


@contextmanager
def refusing_damage(path: Path) -> Iterator[None]:
    """Turn the errors of decompression within a block into one that names the file."""
    try:
        yield
    except EOFError:
        raise InputError(f"{path} is cut short. Copy or download it again.") from None
    except DAMAGE:
        raise InputError(
            f"{path} is damaged and cannot be decompressed. Copy or download it again."
        ) from None
