"""The compressions that shards, tables and mail may have, and reading such a file in place."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple, cast

import zstandard

from leaklens.base.errors import InputError

HEAD_BYTES = 4096

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_SKIPPABLE_MAGIC = re.compile(rb"[\x50-\x5f]\x2a\x4d\x18")
_LARGEST_WINDOW = 2**31
_COMPRESSED_READ = 2**18
_IMPOSTORS = {
    b"version https://git-lfs": "a Git LFS pointer. Fetch the real file with `git lfs pull`",
    b"<!doctype html": "a web page, perhaps a server's error. Fetch the file again",
    b"<html": "a web page, perhaps a server's error. Fetch the file again",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file. Save it as a plain .xlsx",
    b"!bdn": "an Outlook store. Convert it to mbox, for example with readpst",
    b"%pdf-": "a PDF document. Export the table as CSV",
}


class Damaged(Exception):
    """Compressed data that cannot be unpacked. Data that ends early raises EOFError."""


DAMAGE = (Damaged, zstandard.ZstdError, zlib.error, gzip.BadGzipFile)


class _ZstdFrames(io.RawIOBase):
    """Hands compressed bytes to zstandard, and raises EOFError if the file ends inside a frame.

    zstandard's streaming reader would return what it has and report no error. So this follows the
    headers of frames and blocks, which say how many bytes must follow, and decompresses nothing.
    """

    def __init__(self, file: BinaryIO) -> None:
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


class _Streams(io.RawIOBase):
    """The bzip2 or xz streams of a file, one after another.

    A file may be several streams joined, as pbzip2 writes. `bz2.open` and `lzma.open` take a damaged
    second stream for trailing rubbish, and drop the rest of the file without an error.
    """

    def __init__(self, file: BinaryIO, start: Callable[[], Any]) -> None:
        self._file, self._start, self._stream = file, start, start()

    def read(self, size: int = -1) -> bytes:
        content = b""
        while not content:
            data = b""
            if self._stream.eof:
                # xz allows zero bytes between streams.
                data = self._stream.unused_data.lstrip(b"\0")
                while not data:
                    if not (more := self._file.read(_COMPRESSED_READ)):
                        return b""
                    data = more.lstrip(b"\0")
                self._stream = self._start()
            elif self._stream.needs_input and not (data := self._file.read(_COMPRESSED_READ)):
                raise EOFError
            try:
                content = self._stream.decompress(data, size)
            except (OSError, lzma.LZMAError):
                raise Damaged from None
        return content


class _Forward(io.RawIOBase):
    """A file object over a stream that has only `read`. It seeks forwards only, by reading, which is
    how tarfile passes over a member."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._position = stream, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        target = offset + (self._position if whence == io.SEEK_CUR else 0)
        if whence == io.SEEK_END or target < self._position:
            raise io.UnsupportedOperation
        while self._position < target:
            if not self.readinto(bytearray(min(target - self._position, _COMPRESSED_READ))):
                break
        return self._position


def buffered(stream: Any) -> BinaryIO:
    """Wrap a stream, to add `readline` and a `read(n)` that gives fewer bytes only at the end."""
    return io.BufferedReader(_Forward(stream), 2**16)


class Compression(NamedTuple):
    """One way to compress a file: how to tell it, read it and write it."""

    name: str
    suffixes: tuple[str, ...]
    signature: bytes
    """A pattern for the file's first bytes."""
    reader: Callable[[BinaryIO], Any]
    """Gives a stream with `read(size)`, which raises EOFError or one of `DAMAGE`."""
    writer: Callable[[BinaryIO], AbstractContextManager[Any]]
    """Writes no time or name, so that equal content gives equal bytes. It leaves the file open."""


ZSTD = Compression(
    "zstd",
    (".zst", ".zstd"),
    re.escape(_ZSTD_MAGIC) + b"|" + _SKIPPABLE_MAGIC.pattern,
    lambda file: zstandard.ZstdDecompressor(max_window_size=_LARGEST_WINDOW).stream_reader(
        cast(BinaryIO, _ZstdFrames(file)), read_across_frames=True
    ),
    lambda file: zstandard.ZstdCompressor(level=3, write_checksum=True).stream_writer(
        file, closefd=False
    ),
)
COMPRESSIONS = (
    ZSTD,
    Compression(
        "gzip",
        (".gz",),
        rb"\x1f\x8b",
        lambda file: gzip.GzipFile(fileobj=file, mode="rb"),
        lambda file: gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0),
    ),
    Compression(
        "bzip2",
        (".bz2",),
        rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)",
        lambda file: buffered(_Streams(file, bz2.BZ2Decompressor)),
        lambda file: bz2.BZ2File(file, "wb"),
    ),
    Compression(
        "xz",
        (".xz",),
        rb"\xfd7zXZ",
        lambda file: buffered(_Streams(file, lzma.LZMADecompressor)),
        lambda file: lzma.LZMAFile(file, "wb", preset=3),  # noqa: SIM115
    ),
    Compression("plain", ("",), b"", lambda file: file, nullcontext),
)


def compression_of(head: bytes) -> Compression:
    """The compression of a file that starts with these bytes. It may be `plain`."""
    return next(known for known in COMPRESSIONS if re.match(known.signature, head))


@contextmanager
def open_decompressed(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, decompressing it as its first bytes say.

    Damage shows as InputError while reading.
    """
    try:
        with path.open("rb") as file:
            stream = compression_of(file.peek(16)).reader(file)
            is_file = isinstance(stream, io.BufferedIOBase)
            yield cast("IO[bytes]", stream) if is_file else buffered(stream)
    except (EOFError, *DAMAGE, tarfile.TarError, OSError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        raise damaged(path) from None


def damaged(path: Path) -> InputError:
    """The error for a file that is damaged or cut off."""
    return InputError(f"{path} is damaged or cut off. Fetch or copy it again.")


def read_head(path: Path) -> bytes:
    """Read a file's first bytes after decompression. Refuse one that holds no data for us."""
    with open_decompressed(path) as stream:
        head = stream.read(HEAD_BYTES)
    if not head:
        raise InputError(f"{path} is empty.")
    for start, explanation in _IMPOSTORS.items():
        if head.lstrip().lower().startswith(start):
            raise InputError(f"{path} is {explanation}.")
    return head


def read_at_most(stream: IO[bytes], limit: int) -> bytes | None:
    """Read all of a stream, or return None if that is more than `limit` bytes.

    `read(limit)` would allocate that many.
    """
    data = bytearray()
    while piece := stream.read(2**20):
        data += piece
        if len(data) > limit:
            return None
    return bytes(data)
