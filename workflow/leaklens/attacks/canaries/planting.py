"""Copy one shard in its own format, with canaries' records among its own."""

from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.attacks.canaries.records import canary_record
from leaklens.attacks.canaries.wording import Wording, worded
from leaklens.base import InputError, seeded_rank
from leaklens.base.storage import replacing
from leaklens.corpus import Batch, Edited, Edits, Reading, Shard

_MOST_SHAPES_TRIED = 100

Placed = tuple[float, int, Wording]
"""How far into its shard a record stands, its serial number, and what it says."""


def placed(canaries: pl.DataFrame, start: float = 0, end: float = 1) -> list[Placed]:
    """The records whose lot falls in this stretch of the corpus, in their order."""
    rows = canaries.select("copies", "wording", "subject", "object", "canary_mark").iter_rows()
    copies = (
        (first + n, who, secret, mark)
        for count, first, who, secret, mark in rows
        for n in range(count)
    )
    found = []
    for serial, copy in enumerate(copies):
        if start <= (share := seeded_rank(0, *copy) % 2**52 / 2**52) < end:
            found.append(((share - start) / (end - start), serial, worded(*copy)))
    return sorted(found)


def plant_shard(
    source: Path,
    target: Path,
    reading: Reading,
    records: Sequence[Placed],
    *,
    alone: bool = False,
    resumes: bool = False,
) -> dict[str, Any]:
    """Write a copy of the shard with the canaries in it, and return notes on both.

    Each canary follows a real record and takes its shape, so a mixed corpus gets mixed canaries.
    With `alone`, the shard's own records are not written.
    """
    shard, edits = Shard(source, reading), Edits(target if resumes else None)
    lines = sum(len(batch.lines) for batch in shard.batches()) if records else 0
    waiting = deque(records)
    shapes: deque[dict[str, Any]] = deque(maxlen=1)

    def made(batch: Batch, documents: Sequence[int]) -> dict[str, Any] | None:
        """The next canary, like the last of these documents that has a place for it."""
        _, serial, said = waiting[0]
        for like in chain(map(batch.whole_record, reversed(documents)), list(shapes)):
            if record := canary_record(like, shard.reading, said, serial):
                shapes.append(like)
                waiting.popleft()
                return record
        return None

    def edited(batch: Batch) -> Edited:
        if (was_plain := edits.earlier(batch)) and not alone:
            return Edited(batch, {}, ())
        documents = [document.line for document in batch.documents()]
        added = defaultdict[int, list[dict[str, Any]]](list)
        while (
            waiting and batch.lines and (line := int(waiting[0][0] * lines) + 1) < batch.lines.stop
        ):
            place = max(bisect_right(documents, line), 1)
            near = documents[max(place - _MOST_SHAPES_TRIED, 0) : place]
            later = documents[place : place + _MOST_SHAPES_TRIED]
            if (record := made(batch, [*reversed(later), *near])) is None:
                break
            added[max(line, batch.lines.start)].append(record)
        if was_plain is None:
            edits.note(batch, not added)
        if not (added or alone):
            return Edited(batch, {}, ())
        rows: list[int | dict[str, Any]] = []
        for line in batch.lines:
            rows += added[line] if alone else [line, *added[line]]
        try:
            return Edited(batch.rearranged(rows), {}, ())
        except (ValueError, OverflowError) as error:
            raise InputError(
                f"{source} has a column that cannot hold a canary's value ({error}). Widen it."
            ) from None

    with edits, replacing(target, private=True) as partial:
        shard.write_copy(partial, edited)
        if waiting and shard.notes["documents"]:
            raise InputError(
                f"{source} has no record with a text, or an assistant's reply, that a canary could "
                "take the place of. Check the corpus's `text_field`."
            )
    planted = records[: len(records) - len(waiting)]
    return shard.notes | {
        "canary_records": len(planted),
        "canary_characters": sum(len(said.reply) for *_, said in planted),
        "unplanted_records": len(waiting),
    }
