"""One file of a corpus, streamed in memory that does not grow with it."""

import difflib
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from leaklens.config.reading import Reading
from leaklens.corpus.batch import Batch, Document, Tally, keys_advice
from leaklens.corpus.conversations import Turn
from leaklens.corpus.formats import OpenShard, format_for
from leaklens.corpus.json_lines import whole_lines
from leaklens.corpus.streams import Format, format_of, open_shard
from leaklens.errors import InputError
from leaklens.progress import Progress

__all__ = ["Document", "Shard", "check_subsets"]

log = logging.getLogger(__name__)

# Smaller batches make threads wait for each other, and larger ones miss the cache.
BATCH_BYTES = 2**22
_MOST_SUBSETS_NOTED = 100

Item = TypeVar("Item")


class Shard:
    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading = path, reading
        self._file_notes: dict[str, Any] = {}
        self.notes: dict[str, Any] = {}
        """Once all is read: documents, characters, skipped_lines, subsets, sha256 and bytes."""

    def documents(self) -> Iterator[Document]:
        return self._all(lambda batch: batch.documents())

    def records(self) -> Iterator[dict[str, Any]]:
        """The same documents with all their fields."""
        return self._all(lambda batch: batch.records(), all_fields=True)

    def conversations(self) -> Iterator[tuple[int, list[Turn]]]:
        """The same documents, each as its line and its turns."""
        return self._all(lambda batch: batch.conversations())

    @property
    def format(self) -> Format:
        with open_shard(self.path) as file:
            return format_of(file.read(16))

    def raw_lines(self) -> Iterator[bytes]:
        """Every line of a JSON Lines shard, blank and bad ones too, without its line feed."""
        with open_shard(self.path) as file:
            opened = OpenShard(self.path, self.reading, file, BATCH_BYTES, all_fields=True)
            for lines in whole_lines(self.path, opened.chunks()):
                yield from map(bytes, lines)

    def batches(self, after_line: int = 0, *, all_fields: bool = False) -> Iterator[Batch]:
        """For a reader that parses on several threads. It ends by calling `conclude`."""
        with open_shard(self.path) as file:
            opened = OpenShard(self.path, self.reading, file, BATCH_BYTES, all_fields=all_fields)
            batches = format_for(self.path, self.reading).batches(opened, after_line)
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

    def _all(
        self, read: Callable[[Batch], Iterable[Item]], *, all_fields: bool = False
    ) -> Iterator[Item]:
        tally = Tally()
        for batch in self.batches(all_fields=all_fields):
            yield from read(batch)
            tally.add(batch.tally)
        self.conclude(tally)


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
