"""One pass over a shard that turns its documents into a table, and survives being killed."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import polars as pl

from leaklens.corpus.batch import Batch, Document, Tally
from leaklens.corpus.shard import Shard
from leaklens.storage.checkpoint import Checkpoint

_PARTS_BEFORE_MERGING = 64


def pass_over(
    shard: Shard,
    work: Callable[[list[Document]], pl.DataFrame],
    checkpoint: Checkpoint | None,
    merge: Callable[[pl.DataFrame], pl.DataFrame] = pl.DataFrame.rechunk,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The rows that `work` makes of all documents, and the shard's notes.

    `merge` may fold rows together. It is applied now and then, and at the end.
    """
    return pass_over_batches(
        shard, lambda batch: work(batch.documents()), work([]), checkpoint, merge
    )


def pass_over_batches(
    shard: Shard,
    work: Callable[[Batch], pl.DataFrame],
    no_rows: pl.DataFrame,
    checkpoint: Checkpoint | None,
    merge: Callable[[pl.DataFrame], pl.DataFrame],
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The same, for work that reads each batch in its own way."""
    parts, tally, after_line = [no_rows], Tally(), 0
    if checkpoint and (saved := checkpoint.load()):
        parts, after_line = [saved[0]], saved[1]["after_line"]
        tally = Tally(**saved[1]["tally"])
        tally.subsets = Counter(tally.subsets)
    for batch in shard.batches(after_line):
        parts.append(work(batch))
        tally.add(batch.tally)
        if len(parts) > _PARTS_BEFORE_MERGING:
            parts = [merge(pl.concat(parts))]
        if checkpoint and checkpoint.due():
            notes = {"after_line": batch.lines.stop - 1, "tally": vars(tally)}
            checkpoint.save(pl.concat(parts), notes)
    shard.conclude(tally)
    return merge(pl.concat(parts)), shard.notes


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
