"""Copy one shard in its own format, with objects replaced and repeated documents left out."""

import logging
from collections.abc import Container, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from leaklens.compression import compression_of
from leaklens.config.reading import Reading
from leaklens.corpus.batch import Batch, Edited, Tally
from leaklens.corpus.conversations import all_strings, text_parts, with_parts
from leaklens.corpus.formats import format_for
from leaklens.corpus.json_lines import with_values
from leaklens.corpus.shard import Shard
from leaklens.mitigation.scrub_text import Scrubber
from leaklens.storage.files import replacing

log = logging.getLogger(__name__)


@dataclass
class _Changes:
    changed_documents: int = 0
    replacements: int = 0
    dropped_documents: int = 0
    with_objects_in_other_fields: int = 0


def scrub_shard(
    source: Path,
    target: Path,
    reading: Reading,
    scrubber: Scrubber,
    drop: Container[int] = (),
    *,
    drop_documents: bool = False,
) -> dict[str, Any]:
    """Write the copy, without the lines in `drop`. Give the source's notes and what changed.

    With `drop_documents`, a record that holds anything to replace, in any field, is left out whole.
    """
    # Whoever trains on the copy may read all of it, so no subset is spared.
    shard = Shard(source, reading.model_copy(update={"subsets": None}))
    changes, tally = _Changes(), Tally()

    def edits() -> Iterator[Edited]:
        for batch in shard.batches(all_fields=True):
            values, dropped = {}, set[int]()
            for document in batch.documents():
                if document.line in drop or (
                    drop_documents and _holds_any(batch, document.line, scrubber)
                ):
                    dropped.add(document.line)
                    changes.dropped_documents += 1
                    continue
                new, replacements = _scrubbed(batch, document.line, scrubber)
                if replacements:
                    values[document.line] = new
                    changes.replacements += replacements
                    rest = all_strings(batch.whole_record(document.line) | new)
                    changes.with_objects_in_other_fields += scrubber.would_change("\n".join(rest))
            changes.changed_documents += len(values)
            tally.add(batch.tally)
            yield Edited(batch, values, dropped)
        shard.conclude(tally)

    layout = format_for(source, reading)
    with source.open("rb") as original:
        compression = compression_of(original.read(16))
    with (
        replacing(target, private=True) as partial,
        partial.open("wb") as file,
        compression.writer(file) as stream,
    ):
        layout.write(source, edits(), stream)
    if tally.skipped_lines:
        log.warning(f"{source}: its bad lines were copied as they are, and may hold objects.")
    if left := changes.with_objects_in_other_fields:
        log.warning(
            f"{source}: {left:,} of the scrubbed records still hold a chosen object outside "
            f"`{'`, `'.join(reading.fields)}`. Add the other fields to `text_field`, or delete them."
        )
    return shard.notes | asdict(changes)


def _holds_any(batch: Batch, line: int, scrubber: Scrubber) -> bool:
    return scrubber.would_change("\n".join(all_strings(batch.whole_record(line))))


def _scrubbed(batch: Batch, line: int, scrubber: Scrubber) -> tuple[dict[str, Any], int]:
    """The fields that change, and how many replacements that takes."""
    record = batch.record(line)
    parts, replacements = scrubber.scrub_parts(text_parts(record, batch.reading))
    return with_parts(record, batch.reading, parts) if replacements else {}, replacements


def with_text(record: str, text_field: str, text: str) -> str:
    """The JSON object with another text."""
    return with_values(record, {text_field: text})
