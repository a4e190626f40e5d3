"""Files that may be compressed, read in place, with errors that say what a wrong file is."""

import bz2
import gzip
import io
import lzma
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from leaklens.errors import InputError

HEAD_BYTES = 4096
_IMPOSTORS = {
    b"version https://git-lfs": "a Git LFS pointer. Fetch the real file with `git lfs pull`",
    b"<!doctype html": "a web page, perhaps a server's error. Fetch the file again",
    b"<html": "a web page, perhaps a server's error. Fetch the file again",
    b"\xd0\xcf\x11\xe0": 'an old Office file. Save its sheet as "CSV UTF-8"',
    b"!bdn": "an Outlook store. Convert it to mbox, for example with readpst",
    b"%pdf-": "a PDF document. Export the table as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Decompress it, or use gzip, bzip2 or xz",
}


@contextmanager
def open_decompressed(path: Path) -> Iterator[IO[bytes]]:
    """Plain, gzip, bzip2 or xz, by the first bytes. Damage shows as InputError while reading."""
    try:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            start = file.peek(4)[:10]
            stream: io.BufferedIOBase = file
            if start.startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.GzipFile(fileobj=file))
            elif start.startswith(b"BZh") and start[4:] == b"1AY&SY":
                stream = stack.enter_context(bz2.BZ2File(file))
            elif start.startswith(b"\xfd7zXZ"):
                stream = stack.enter_context(lzma.LZMAFile(file))
            yield cast("IO[bytes]", stream)
    except (EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, OSError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from None
        raise damaged(path) from None


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged or cut off. Fetch or copy it again.")


def read_head(path: Path) -> bytes:
    """The first bytes after decompression, unless they show a file that holds no data for us."""
    with open_decompressed(path) as stream:
        head = stream.read(HEAD_BYTES)
    if not head:
        raise InputError(f"{path} is empty.")
    for start, explanation in _IMPOSTORS.items():
        if head.lstrip().lower().startswith(start):
            raise InputError(f"{path} is {explanation}.")
    return head


def read_at_most(stream: IO[bytes], limit: int) -> bytes | None:
    """None past the limit. In pieces, since `read(limit)` would set that much memory aside."""
    data = bytearray()
    while piece := stream.read(2**20):
        data += piece
        if len(data) > limit:
            return None
    return bytes(data)
