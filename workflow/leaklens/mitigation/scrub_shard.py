"""Copy one shard in its own format, with objects replaced and repeated documents left out."""

import gzip
import json
import logging
import re
from collections.abc import Container, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import Any, BinaryIO, cast

import zstandard

from leaklens.config.reading import Reading
from leaklens.corpus.batch import Batch, Tally
from leaklens.corpus.json_lines import JsonBatch
from leaklens.corpus.shard import Shard
from leaklens.corpus.streams import Format
from leaklens.mitigation.scrub_text import Scrubber
from leaklens.storage.files import replacing

log = logging.getLogger(__name__)

_VALUE_START = re.compile(r"[^\s:,]")


@dataclass
class _Changes:
    changed_documents: int = 0
    replacements: int = 0
    dropped_documents: int = 0


def scrub_shard(
    source: Path, target: Path, reading: Reading, scrubber: Scrubber, drop: Container[int] = ()
) -> dict[str, Any]:
    """Write the copy, without the lines in `drop`. Give the source's notes and what changed."""
    # Whoever trains on the copy may read all of it, so no subset is spared.
    shard = Shard(source, reading.model_copy(update={"subsets": None}))
    changes, tally = _Changes(), Tally()

    def edited_batches() -> Iterator[tuple[Batch, dict[int, str]]]:
        for batch in shard.batches(all_fields=True):
            new_texts = {}
            for document in batch.documents():
                if document.line in drop:
                    changes.dropped_documents += 1
                    continue
                text, replacements = scrubber.scrub(document.text)
                if replacements:
                    new_texts[document.line] = text
                    changes.replacements += replacements
            changes.changed_documents += len(new_texts)
            tally.add(batch.tally)
            yield batch, new_texts
        shard.conclude(tally)

    with replacing(target, private=True) as partial, partial.open("wb") as file:
        if shard.format == "parquet":
            from leaklens.mitigation.scrub_parquet import copy_rows  # pyarrow is slow to import.

            copy_rows(source, file, reading.text_field, edited_batches(), drop)
        else:
            with _compressed(shard.format, file) as stream:
                written = sum(
                    stream.write(b"".join(_lines(batch, new_texts, drop)))
                    for batch, new_texts in edited_batches()
                )
                if not written:
                    stream.write(b"\n" * 1024)  # Too short a blank file is taken for a failed copy.
    if tally.skipped_lines:
        log.warning(f"{source}: its bad lines were copied as they are, and may hold objects.")
    return shard.notes | asdict(changes)


def _compressed(format: Format, file: BinaryIO) -> AbstractContextManager[BufferedIOBase]:
    stream: object = nullcontext(file)
    if format == "gzip":
        stream = gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0)
    elif format == "zstd":
        compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
        stream = compressor.stream_writer(file, closefd=False)
    return cast(AbstractContextManager[BufferedIOBase], stream)


def _lines(batch: Batch, new_texts: dict[int, str], drop: Container[int]) -> Iterator[bytes]:
    assert isinstance(batch, JsonBatch)
    for number, line in zip(batch.lines, batch.data, strict=True):
        if number in new_texts:
            record = str(line, "utf-8", "surrogateescape")
            edited = with_text(record, batch.reading.text_field, new_texts[number])
            yield edited.encode(errors="surrogateescape") + b"\n"
        elif number not in drop:
            yield bytes(line) + b"\n"


def with_text(record: str, text_field: str, text: str) -> str:
    """The JSON object with another text. All else keeps its spelling, such as `1.10`."""
    decode = json.JSONDecoder(parse_int=str).raw_decode

    def value_at(position: int) -> tuple[object, int, int]:
        start = next(_VALUE_START.finditer(record, position)).start()
        value, end = decode(record, start)
        return value, start, end

    pieces, copied = [], 0
    position, closing = record.index("{") + 1, len(record.rstrip()[:-1].rstrip())
    while position < closing:
        key, _, position = value_at(position)
        _, start, position = value_at(position)
        if key == text_field:
            pieces += [record[copied:start], json.dumps(text, ensure_ascii=False)]
            copied = position
    return "".join([*pieces, record[copied:]])
