"""Text and Markdown files, each one document.

Many small files must not be as many jobs, so planning lists them in a file that stands for them as
a shard. Its n-th line names the n-th document. A scrubbed copy is such a list with the texts in it.
"""

import copy as copying
import hashlib
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from leaklens.base import (
    COMPRESSIONS,
    InputError,
    buffered,
    compression_of,
    encoding_of,
    limits,
    open_decompressed,
    read_at_most,
    warn_if_guessed,
)
from leaklens.base.text import without_surrogates
from leaklens.corpus.batch import BadLine, Batch, Edited, too_long
from leaklens.corpus.file_names import name_parts, renamed, unused_path
from leaklens.corpus.formats import OpenShard, ShardFormat
from leaklens.corpus.json_lines import whole_lines
from leaklens.corpus.reading import ALL_FIELDS
from leaklens.corpus.streams import content_head, open_shard, refuse_impostor, refusing_damage

_MARK = b"leaklens-text-file "
_PATH = "\0path"

Entry = dict[str, Any]
"""A file's `name`, with its `path` and `sha256`, or with its `text`, `encoding` and `compression`."""


class _Files(Batch):
    unit = "file"

    def __init__(self, shard: OpenShard, first: int, entries: list[Entry]) -> None:
        super().__init__(shard.path, shard.reading, first, len(entries))
        self.entries = entries

    def record(self, line: int) -> dict[str, Any]:
        entry = self.entries[line - self.lines.start]
        if entry["encoding"] is None:
            raise BadLine("is no text in a known encoding. Set the corpus's `encoding`")
        if self.reading.text_field == ALL_FIELDS:
            return {"text": entry["text"]}
        return (
            {"file": entry["name"]}
            | dict.fromkeys(self.reading.fields)
            | {self.reading.fields[0]: entry["text"]}
        )

    def stored(self, line: int) -> dict[str, Any]:
        entry = self.entries[line - self.lines.start]
        return {self.reading.fields[0]: entry["text"], _PATH: name_parts(entry["name"])}

    def rearranged(self, rows: Sequence[int | dict[str, Any]]) -> Batch:
        like = self.entries[0]

        def entry(record: dict[str, Any]) -> Entry:
            text = record.get(self.reading.fields[0]) or record["text"]
            stem = hashlib.sha256(text.encode()).hexdigest()[:16]
            name = Path(like["name"])
            endings = (
                "".join(name.suffixes[-2:]) if name.suffix not in FORMAT.suffixes else name.suffix
            )
            new = {"name": str(name.with_name(stem + endings)), "text": text}
            return like | new | {"encoding": like["encoding"] or "utf-8"}

        batch, start = copying.copy(self), self.lines.start
        batch.entries = [self.entries[r - start] if isinstance(r, int) else entry(r) for r in rows]
        batch.lines = range(start, start + len(rows))
        return batch

    def _place(self, line: int) -> str:
        return f"file {line} ({self.entries[line - self.lines.start]['name']})"


class TextFiles(ShardFormat):
    """Files that are one document each, read through a list of them."""

    suffixes = (".txt", ".md")
    signature = _MARK

    def batches(self, shard: OpenShard, after_line: int) -> Iterator[Batch]:
        first, size, entries, guessed = after_line + 1, 0, [], set()
        for number, entry in enumerate(_entries(shard), 1):
            shard.listed_bytes += entry.get("bytes", 0)
            if number <= after_line:
                continue
            if "text" not in entry:
                entry = _with_text(entry, shard.reading.encoding)
                if (encoding := entry["encoding"]) and encoding not in guessed:
                    guessed.add(encoding)
                    name = f"{entry['name']} (and perhaps later files)"
                    warn_if_guessed(name, encoding, shard.reading.encoding)
            entries.append(entry)
            size += len(entry["text"]) + len(entry["name"])
            if size >= shard.batch_bytes:
                yield _Files(shard, first, entries)
                first, size, entries = first + len(entries), 0, []
        if entries:
            yield _Files(shard, first, entries)

    def write(self, source: Path, edits: Iterable[Edited], target: BinaryIO) -> None:
        written = 0
        for batch, values, dropped, _ in edits:
            assert isinstance(batch, _Files)
            for number, entry in zip(batch.lines, batch.entries, strict=True):
                if number not in dropped:
                    new = dict(values.get(number, {}))
                    name = renamed(entry["name"], new.pop(_PATH, name_parts(entry["name"])))
                    text = next(iter(new.values()), entry["text"])
                    written += target.write(_line(entry | {"name": name, "text": text}))
        if not written:
            target.write(_MARK + b"\n")

    def publish(self, copy: Path, original: Path, folder: Path, name: str) -> None:
        """Write the copies as files again, each under its own name and in its own encoding."""
        writers = {compression.name: compression.writer for compression in COMPRESSIONS}
        repeats = Counter[str]()
        with open_decompressed(copy) as lines:
            for entry in _parsed(lines):
                path = unused_path((folder / name).parent, entry["name"], repeats)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(mode=0o600)
                with path.open("wb") as file, writers[entry["compression"]](file) as stream:
                    stream.write(entry["text"].encode(entry["encoding"] or "latin-1", "replace"))


def listing_shard(folder: Path, files: Sequence[Path], hashes: Sequence[str]) -> bytes:
    """The shard that stands for these files, which lie in or below the folder."""
    return b"".join(
        _line(
            {
                "name": str(file.relative_to(folder)),
                "path": str(file),
                "bytes": file.stat().st_size,
                "sha256": sha256,
            }
        )
        for file, sha256 in zip(files, hashes, strict=True)
    )


def listed_hashes(shard: Path) -> dict[Path, str]:
    """The files that a shard lists, with their hashes. Empty for a shard of another format."""
    with open_shard(shard) as file:
        if file.read(len(_MARK)) != _MARK:
            return {}
        file.seek(0)
        return {Path(one["path"]): one["sha256"] for one in _parsed(file) if "path" in one}


def _line(entry: Entry) -> bytes:
    return _MARK + json.dumps(entry).encode() + b"\n"


def _parsed(lines: Iterable[bytes | memoryview]) -> Iterator[Entry]:
    for line in lines:
        if entry := bytes(line[len(_MARK) :]).strip():
            yield json.loads(entry)


def _entries(shard: OpenShard) -> Iterator[Entry]:
    if re.match(_MARK, content_head(shard.path)):
        for lines in whole_lines(shard.path, shard.chunks()):
            yield from _parsed(lines)
    else:
        shard.seekable()
        yield {"name": shard.path.name, "path": str(shard.path)}


def _with_text(entry: Entry, named_encoding: str | None) -> Entry:
    path = Path(entry["path"])
    with open_shard(path) as file:
        data = read_at_most(file, limits.MAX_DOCUMENT_BYTES)
    if data is None:
        raise too_long(path, "its text")
    if entry.get("sha256") not in (None, hashlib.sha256(data).hexdigest()):
        raise InputError(
            f"{path} has changed since it was listed. Run `touch` on it, and start the workflow "
            "again."
        )
    compression = compression_of(data)
    if compression.signature:
        with refusing_damage(path):
            stream = buffered(compression.reader(io.BytesIO(data)))
            if (data := read_at_most(stream, limits.MAX_DOCUMENT_BYTES)) is None:
                raise too_long(path, "its text")
    refuse_impostor(path, data)
    encoding: str | None
    try:
        encoding = encoding_of(data, str(path), named_encoding)
        text = without_surrogates(data.decode(encoding))
    except (InputError, UnicodeError):
        encoding, text = None, data.decode("latin-1")  # A bad file, which a copy keeps as it is.
    return {
        "name": entry["name"],
        "encoding": encoding,
        "compression": compression.name,
        "text": text,
    }


FORMAT = TextFiles()
