"""A shard's bytes: hashed as they are read, decompressed, and checked to be whole."""

import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Literal, cast

import zstandard

from leaklens.errors import InputError

Format = Literal["zstd", "gzip", "plain", "parquet"]

_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_SKIPPABLE_MAGIC = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")
_LARGEST_WINDOW = 2**31
_COMPRESSED_READ = 2**18

_REPACK = "Unpack it, and give the shards as .jsonl, .jsonl.zst or .jsonl.gz."
_SAVE_AS_LINES = "Save one JSON object on each line, for example with `jq -c`."
_IMPOSTORS = {
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Run `git lfs pull`.",
    rb"(\.\./)*(\.git)?/annex/objects/": "a git-annex pointer, not the data. Run `git annex get`.",
    rb"(\xef\xbb\xbf)?\s*<": "an HTML or XML page, as a failed download leaves. Download it again.",
    rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff|\0{1,3}\{|\{\0": "UTF-16 or UTF-32 text. Save it as UTF-8.",
    rb"(\xef\xbb\xbf)?\s*\[\s*[{\"]": f"one JSON array, not JSON Lines. {_SAVE_AS_LINES}",
    rb"(\xef\xbb\xbf)?\s*\{[ \t\r]*\n": f"indented JSON, not JSON Lines. {_SAVE_AS_LINES}",
    rb"PK\x03\x04": f"a zip archive. {_REPACK}",
    rb"BZh[1-9]": f"a bzip2 file. {_REPACK}",
    rb"\xfd7zXZ": f"an xz file. {_REPACK}",
    rb"(?s:.{257})ustar[\0 ][0 ]": f"a tar archive. {_REPACK}",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|PAR1": f"compressed twice. {_REPACK}",
}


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


class _ZstdFrames(io.RawIOBase):
    """Passes zstd data on, one block at a time, and raises EOFError if a frame is left open.

    zstandard's streaming reader takes the end of a cut file for the end of the data.
    """

    def __init__(self, file: HashedFile) -> None:
        self._file = file
        self._pieces = self._walk()

    def read(self, size: int = -1) -> bytes:
        return next(self._pieces, b"")

    def _take(self, size: int) -> bytes:
        data = self._file.read(size)
        if len(data) < size:
            raise EOFError
        return data

    def _walk(self) -> Iterator[bytes]:
        while first_byte := self._file.read(1):
            magic = first_byte + self._take(3)
            if _SKIPPABLE_MAGIC.match(magic):
                left = int.from_bytes(self._take(4), "little")
                while left:
                    left -= len(self._take(min(left, _COMPRESSED_READ)))
            elif magic == _ZSTD_MAGIC:
                yield from self._frame()
            else:
                raise zstandard.ZstdError("bytes that are no zstd frame")

    def _frame(self) -> Iterator[bytes]:
        """The layout is that of RFC 8878, section 3.1.1."""
        header = _ZSTD_MAGIC + self._take(1)
        header += self._take(zstandard.frame_header_size(header) - len(header))
        yield header
        is_last = False
        while not is_last:
            block_header = self._take(3)
            fields = int.from_bytes(block_header, "little")
            is_last, is_one_repeated_byte = bool(fields & 1), fields >> 1 & 3 == 1
            yield block_header + self._take(1 if is_one_repeated_byte else fields >> 3)
        if zstandard.get_frame_parameters(header).has_checksum:
            yield self._take(4)


def format_of(head: bytes) -> Format:
    if head.startswith(_ZSTD_MAGIC) or _SKIPPABLE_MAGIC.match(head):
        return "zstd"
    if head.startswith(_GZIP_MAGIC):
        return "gzip"
    return "parquet" if head.startswith(b"PAR1") else "plain"


def decompressed_chunks(path: Path, file: HashedFile, head: bytes, size: int) -> Iterator[bytes]:
    """The content of a plain, gzip or zstd file that starts with `head`, `size` bytes at a time."""
    stream = cast(BinaryIO, file)
    if format_of(head) == "gzip":
        stream = cast(BinaryIO, gzip.GzipFile(fileobj=stream))
    elif format_of(head) == "zstd":
        stream = zstandard.ZstdDecompressor(max_window_size=_LARGEST_WINDOW).stream_reader(
            cast(BinaryIO, _ZstdFrames(file)), read_across_frames=True
        )
    elif not head.strip(b"\xef\xbb\xbf \t\r\n") and path.stat().st_size == len(head):
        raise InputError(f"{path} is empty. Copy or download it again, or leave it out.")
    try:
        chunk = stream.read(max(size, len(head)))
        _refuse_impostor(path, chunk)
        while chunk:
            yield chunk
            chunk = stream.read(size)
    except EOFError:
        raise InputError(f"{path} is cut short. Copy or download it again.") from None
    except (zstandard.ZstdError, zlib.error, gzip.BadGzipFile):
        raise InputError(
            f"{path} is damaged and cannot be decompressed. Copy or download it again."
        ) from None


def _refuse_impostor(path: Path, content: bytes) -> None:
    if re.match(rb'\{ *"', content):
        return
    for signature, what in _IMPOSTORS.items():
        if re.match(signature, content):
            raise InputError(f"{path} is {what}")
