"""One file of a corpus, streamed in memory that does not grow with it."""

import difflib
import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from leaklens.config.reading import Reading
from leaklens.corpus.batch import Batch, Document, Tally
from leaklens.corpus.json_lines import json_batches, whole_lines
from leaklens.corpus.streams import Format, HashedFile, decompressed_chunks, format_of
from leaklens.errors import InputError
from leaklens.progress import Progress

__all__ = ["Document", "Shard", "check_subsets"]

log = logging.getLogger(__name__)

# Smaller batches make threads wait for each other, and larger ones miss the cache.
BATCH_BYTES = 2**22
_HEAD_BYTES = 512
_MOST_SUBSETS_NOTED = 100


class Shard:
    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading = path, reading
        self._file_notes: dict[str, Any] = {}
        self.notes: dict[str, Any] = {}
        """Once all is read: documents, characters, skipped_lines, subsets, sha256 and bytes."""

    def documents(self) -> Iterator[Document]:
        tally = Tally()
        for batch in self.batches():
            yield from batch.documents()
            tally.add(batch.tally)
        self.conclude(tally)

    def records(self) -> Iterator[dict[str, Any]]:
        """The same documents with all their fields."""
        tally = Tally()
        for batch in self.batches(all_fields=True):
            yield from batch.records()
            tally.add(batch.tally)
        self.conclude(tally)

    @property
    def format(self) -> Format:
        return format_of(self._head())

    def raw_lines(self) -> Iterator[bytes]:
        """Every line of a JSON Lines shard, blank and bad ones too, without its line feed."""
        with self._open() as file:
            chunks = decompressed_chunks(self.path, HashedFile(file), self._head(), BATCH_BYTES)
            for lines in whole_lines(self.path, chunks):
                yield from map(bytes, lines)

    def batches(self, after_line: int = 0, *, all_fields: bool = False) -> Iterator[Batch]:
        """For a reader that parses on several threads. It ends by calling `conclude`."""
        with self._open() as file:
            head, hashed = self._head(), HashedFile(file)
            batches: Iterator[Batch]
            if format_of(head) == "parquet":
                # Parquet is read from its footer, so hashing takes a pass of its own.
                from leaklens.corpus.parquet import parquet_batches

                while hashed.read(2**20):
                    pass
                batches = parquet_batches(
                    self.path, self.reading, file, BATCH_BYTES, after_line, all_fields=all_fields
                )
            else:
                chunks = decompressed_chunks(self.path, hashed, head, BATCH_BYTES)
                batches = json_batches(self.path, self.reading, chunks, after_line)
            progress, reported = None, 0
            for batch in batches:
                yield batch
                megabytes = file.tell() // 10**6
                if progress is None:
                    progress = Progress(self.path.stat().st_size // 10**6, "MB", megabytes)
                else:
                    progress.advance(megabytes - reported)
                reported = megabytes
            self._file_notes = {"sha256": hashed.digest.hexdigest(), "bytes": hashed.position}

    def conclude(self, tally: Tally) -> None:
        """Fill `notes` from the sum of all batches' tallies."""
        if tally.skipped_lines and not (tally.documents or tally.subsets):
            raise InputError(f"{self.path} holds no document at all: {tally.first_problem}.")
        if tally.skipped_lines:
            log.warning(
                f"{self.path}: bad lines skipped: {tally.skipped_lines:,}. "
                f"The first: {tally.first_problem}."
            )
        asked = self.reading.subsets or []
        names = sorted(tally.subsets, key=lambda name: (name not in asked, name))
        self.notes = {
            "documents": tally.documents,
            "characters": tally.characters,
            "skipped_lines": tally.skipped_lines,
            "subsets": {name: tally.subsets[name] for name in names[:_MOST_SUBSETS_NOTED]},
            **self._file_notes,
        }

    def _head(self) -> bytes:
        with self._open() as file:
            return file.read(_HEAD_BYTES)

    def _open(self) -> BinaryIO:
        try:
            return self.path.open("rb")
        except OSError as error:
            raise InputError(f"{self.path} cannot be read: {error.strerror}.") from None


def check_subsets(reading: Reading, notes_of_shards: Iterable[Mapping[str, Any]]) -> None:
    """Refuse a subset that no shard of the corpus holds. One shard alone may well lack it."""
    if reading.subsets is None:
        return
    seen = sorted({name for notes in notes_of_shards for name in notes["subsets"]})
    for name in reading.subsets:
        if name in seen:
            continue
        if not seen:
            remedy = "No document has `meta.pile_set_name`, so leave `subsets` out."
        elif close := difflib.get_close_matches(name, seen, n=1):
            remedy = f"Did you mean {close[0]!r}?"
        else:
            remedy = f"The corpus has: {', '.join(seen)}."
        raise InputError(f"subsets: no document of the corpus is in {name!r}. {remedy}")
