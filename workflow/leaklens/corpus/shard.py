"""One file of a corpus, streamed in memory that does not grow with it."""

import difflib
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from leaklens.base import InputError, Progress, compression_of
from leaklens.corpus.batch import BadLine, Batch, Document, Edited, Tally, keys_advice
from leaklens.corpus.conversations import Turn, turns_of
from leaklens.corpus.formats import OpenShard, format_for, format_named, shard_formats
from leaklens.corpus.reading import ALL_FIELDS, TOKEN_FIELD, Reading
from leaklens.corpus.streams import HEAD_BYTES, content_head, open_shard

log = logging.getLogger(__name__)

# Smaller batches make threads wait for each other, and larger ones miss the cache.
BATCH_BYTES = 2**22
_MOST_SUBSETS_NOTED = 100
_FIRST_RECORDS = 100

Item = TypeVar("Item")


class Shard:
    """A file of a corpus, and the ways to read its documents."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self._given = path, reading
        self._file_notes: dict[str, Any] = {}
        self.notes: dict[str, Any] = {}
        """Once all is read: documents, characters, skipped_lines, subsets, sha256 and bytes."""

    @cached_property
    def reading(self) -> Reading:
        """How this file is read.

        It is as given, but of all fields if none is named and the first records have no `text`.
        """
        if self._given.tokenizer is not None:
            return self._given.model_copy(update={"text_field": TOKEN_FIELD})
        if self._holds_raw_tokens:
            return self._given
        if self._given.text_field != "text" or content_head(self.path).startswith(b'{"text"'):
            return self._given
        whole = self._given.model_copy(update={"text_field": ALL_FIELDS})
        if shard_formats()["separated"] in (
            format_for(self.path, one) for one in (self._given, whole)
        ):
            return (
                self._given
                if shard_formats()["separated"].belongs(self.path, self._given)
                else whole
            )
        records = self._first_records(whole)
        return whole if records and not any("text" in one for one in records) else self._given

    @property
    def _holds_raw_tokens(self) -> bool:
        return format_named(self.path.name) is shard_formats()["tokens"]

    @cached_property
    def holds_conversations(self) -> bool:
        """Whether the fields' names, or the first records' shape, show conversations."""
        return self.reading.holds_conversations or any(
            turn.role == "assistant"
            for record in self.first_records
            for turn in _turns_if_readable(record, self.reading)
        )

    @cached_property
    def first_records(self) -> list[dict[str, Any]]:
        """The first few records, with all their fields. Empty if the file cannot be read."""
        return [] if self._given.tokenizer else self._first_records(self.reading)

    def sample(self, characters: int = 300) -> str:
        """The start of the first document, without a pass over the file."""
        with open_shard(self.path) as file:
            opened = OpenShard(
                self.path, self.reading, file, HEAD_BYTES, all_fields=False, is_glance=True
            )
            documents = (one for batch in self._batches(opened, 0) for one in batch.documents())
            return next((one.text[:characters] for one in documents if one.text), "")

    def documents(self) -> Iterator[Document]:
        """Yield every document, and fill `notes` at the end."""
        return self._all(lambda batch: batch.documents())

    def conversations(self, *, as_written: bool = False) -> Iterator[tuple[int, list[Turn]]]:
        """Yield every document as its line and its turns."""
        return self._all(lambda batch: batch.conversations(as_written=as_written))

    def write_copy(self, target: Path, edit: Callable[[Batch], Edited]) -> None:
        """Write what `edit` makes of each batch, in this file's own format and compression.

        `edit` reads the batch's documents, so that `notes` are filled at the end.
        """
        with open_shard(self.path) as original:
            compression = compression_of(original.read(16))
        edits = self._all(lambda batch: [edit(batch)], all_fields=True)
        with target.open("wb") as file, compression.writer(file) as stream:
            format_for(self.path, self.reading).write(self.path, edits, stream)

    def batches(self, after_line: int = 0, *, all_fields: bool = False) -> Iterator[Batch]:
        """Yield the batches after a line, unparsed. Their reader ends by calling `conclude`."""
        with open_shard(self.path) as file:
            opened = OpenShard(self.path, self.reading, file, BATCH_BYTES, all_fields=all_fields)
            batches = self._batches(opened, after_line)
            progress, reported = None, 0
            for batch in batches:
                yield batch
                megabytes = file.tell() // 10**6
                if progress is None:
                    progress = Progress(self.path.stat().st_size // 10**6, "MB", megabytes)
                else:
                    progress.advance(megabytes - reported)
                reported = megabytes
            self._file_notes = opened.notes()

    def conclude(self, tally: Tally) -> None:
        """Fill `notes` from the sum of all batches' tallies."""
        if tally.skipped_lines and not (tally.documents or tally.subsets):
            raise InputError(f"{self.path} holds no document at all: {tally.first_problem}.")
        if self.reading.text_field == ALL_FIELDS and tally.documents and not tally.characters:
            raise InputError(f"{self.path} has no field that holds text. Leave it out.")
        if tally.keys and (absent := [f for f in self.reading.fields if f not in tally.keys]):
            advice = keys_advice(tally.keys, "keys")
            raise InputError(f"{self.path} has no key `{absent[0]}` in any record. {advice}.")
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

    def _batches(self, opened: OpenShard, after_line: int) -> Iterator[Batch]:
        layout = format_for(self.path, self.reading)
        if not (tokenizer := self.reading.tokenizer) or self._holds_raw_tokens:
            return layout.batches(opened, after_line)
        from leaklens.corpus.token_batches import DecodedRecords  # Brings numpy.

        opened.all_fields = True  # For the attention mask.
        return (DecodedRecords(batch, tokenizer) for batch in layout.batches(opened, after_line))

    def _first_records(self, reading: Reading) -> list[dict[str, Any]]:
        records: list[dict[str, Any]] = []
        # Whatever is wrong with the file is said by the job that reads it all.
        with suppress(InputError), open_shard(self.path) as file:
            layout = format_for(self.path, reading)
            if layout is shard_formats()["text_files"]:
                return []
            opened = OpenShard(
                self.path, reading, file, HEAD_BYTES, all_fields=True, is_glance=True
            )
            for batch in layout.batches(opened, 0):
                for line in batch.lines:
                    if line > _FIRST_RECORDS:
                        return records
                    with suppress(BadLine):
                        records.append(batch.whole_record(line))
        return records

    def _all(
        self, read: Callable[[Batch], Iterable[Item]], *, all_fields: bool = False
    ) -> Iterator[Item]:
        tally = Tally()
        for batch in self.batches(all_fields=all_fields):
            yield from read(batch)
            tally.add(batch.tally)
        self.conclude(tally)


def _turns_if_readable(record: Mapping[str, Any], reading: Reading) -> list[Turn]:
    try:
        return turns_of(record, reading)
    except RecursionError:
        return []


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
