"""The messages of a mail folder, tarball or mbox. Nothing is unpacked, so no path can do harm."""

import codecs
import logging
import os
import re
import tarfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path, PurePosixPath
from typing import IO

from leaklens.base import InputError, damaged, open_decompressed, read_at_most, read_head
from leaklens.corpus.mail.message import Message, is_message, parse_message

log = logging.getLogger(__name__)

MAX_MESSAGE_BYTES = 256 * 2**20
MESSAGES_BETWEEN_LOG_LINES = 25_000

# A time of day tells the line from an unescaped "From what I hear" in a body.
_MBOX_SEPARATOR = re.compile(rb"From (?:\S.* \d\d?:\d\d.*\d|-|\S+@\S+)\s*$")
# Without a time it needs a header on the next line. Thunderbird writes nothing after `From`.
_BARE_SEPARATOR = re.compile(rb"From(?: +\S*)?\s*$")
_HEADER = re.compile(rb"[A-Za-z][A-Za-z0-9-]+:\s")
_MBOX_ESCAPE = re.compile(rb">+From ")
_LONGEST_SEPARATOR = 300


def is_tar(head: bytes) -> bool:
    """Whether a file that starts so is a tarball."""
    return head[257:262] == b"ustar" and b"\x00" in head[:257]


def is_mail(head: bytes) -> bool:
    """Whether a file that starts so is a tarball, an mbox or one message."""
    return is_tar(head) or _is_separator(head.partition(b"\n")[0]) or is_message(head)


def is_mail_file(path: Path) -> bool:
    """Whether a file holds mail."""
    # A title above a table's header can look like a mail's headers.
    return path.suffix.lower() not in (".csv", ".tsv") and is_mail(read_head(path))


class Archive:
    """A source of mail, which counts what is read from it and what is skipped."""

    def __init__(self, source: Path) -> None:
        self.source = source
        self.count = self.place = 0
        self.skipped: Counter[str] = Counter()

    def messages(self) -> Iterator[Message]:
        """Yield each readable message, and refuse a source that holds none.

        The first `place` files or messages are passed over, and only what is no mail is counted.
        """
        done = self.place
        for place, raw in enumerate(self._raw_messages(), 1):
            self.place = place
            if raw is None:
                self.skipped["too_large"] += 1
            elif not is_message(raw):
                self.skipped["not_mail"] += 1
            elif place <= done:
                continue
            elif (message := parse_message(raw)) is None:
                self.skipped["unreadable"] += 1
            else:
                self.count += 1
                if self.count % MESSAGES_BETWEEN_LOG_LINES == 0:
                    log.info(f"{self.count:,} messages read")
                yield message
        if not self.count:
            raise InputError(
                f"{self.source} holds no mail. Give a maildir folder, a tarball of one or an mbox; "
                "for a table of pairs, name the file itself."
            )
        if self.skipped:
            reasons = ", ".join(f"{count:,} {why}" for why, count in sorted(self.skipped.items()))
            log.warning(f"{self.source}: files were skipped ({reasons.replace('_', ' ')}).")

    def _raw_messages(self) -> Iterator[bytes | None]:
        if self.source.is_dir():
            yield from self._from_folder()
            return
        tarball = is_tar(read_head(self.source))
        with open_decompressed(self.source) as stream:
            yield from self._from_tar(stream) if tarball else _from_file(stream)

    def _from_folder(self) -> Iterator[bytes | None]:
        # Mail folders and files are named after people, so messages name only the source.
        try:
            for folder, subfolders, names in os.walk(self.source, onerror=_raise):
                subfolders.sort()
                self.skipped.update("link" for n in subfolders if Path(folder, n).is_symlink())
                for name in sorted(name for name in names if not name.startswith(".")):
                    path = Path(folder, name)
                    if path.is_symlink() or not path.is_file():
                        self.skipped["link"] += 1
                        continue
                    with path.open("rb") as file:
                        yield from _from_file(file)
        except OSError as error:
            raise InputError(f"A file in {self.source} cannot be read: {error.strerror}.") from None

    def _from_tar(self, stream: IO[bytes]) -> Iterator[bytes | None]:
        with tarfile.open(fileobj=stream, mode="r:") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # It keeps every header.
                if member.isdir() or PurePosixPath(member.name).name.startswith("."):
                    continue
                file = archive.extractfile(member) if member.isreg() else None
                if file is None or member.issparse():
                    self.skipped["link"] += 1
                else:
                    yield from _from_file(file)
        # tarfile ends quietly at a cut or a bad header, and gzip checks its sum only at the end.
        ends_in_zeros = False
        while piece := stream.read(2**20):
            if any(piece):
                raise damaged(self.source)
            ends_in_zeros = True
        if not ends_in_zeros:
            raise damaged(self.source)


def _raise(error: OSError) -> None:
    raise error


def _is_separator(line: bytes, next_line: bytes = b"") -> bool:
    if not line.startswith(b"From") or len(line) >= _LONGEST_SEPARATOR:
        return False
    is_bare = _BARE_SEPARATOR.match(line) and _HEADER.match(next_line)
    return bool(is_bare or _MBOX_SEPARATOR.match(line))


def _from_file(file: IO[bytes]) -> Iterator[bytes | None]:
    """One message, or each of an mbox. None stands for one that is too large."""
    first = file.readline(_LONGEST_SEPARATOR).removeprefix(codecs.BOM_UTF8)
    while first.isspace():
        first = file.readline(_LONGEST_SEPARATOR)
    second = file.readline(2**20)
    if not _is_separator(first, second):
        rest = read_at_most(file, MAX_MESSAGE_BYTES)
        yield None if rest is None else first + second + rest
        return
    lines: list[bytes] = []
    size, follows_blank = 0, False
    every_line = chain([second], iter(partial(file.readline, 2**20), b""), [b"", b""])
    for line, next_line in pairwise(every_line):
        if not line or _is_separator(line, next_line if follows_blank else b""):
            if lines and follows_blank:
                lines.pop()  # The blank line belongs to the separator.
            yield b"".join(lines) if size <= MAX_MESSAGE_BYTES else None
            lines, size = [], 0
            continue
        size, follows_blank = size + len(line), line.isspace()
        if size <= MAX_MESSAGE_BYTES:
            lines.append(line[1:] if _MBOX_ESCAPE.match(line) else line)
