"""The one loop over a shard, which goes on from its checkpoint after being killed."""

import logging
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self, TypeVar

import polars as pl

from leaklens.base import InputError
from leaklens.base.storage import Checkpoint, Journal
from leaklens.corpus.batch import Batch, Document, Tally
from leaklens.corpus.shard import Shard

log = logging.getLogger(__name__)

_PARTS_BEFORE_MERGING = 64

Findings = TypeVar("Findings")


class Pass:
    """One reading of a shard, which saves its place and its caller's rows now and then."""

    def __init__(self, shard: Shard, checkpoint: Checkpoint | None, key: str = "") -> None:
        """A checkpoint that was saved under another `key` is passed over."""
        self._shard, self._checkpoint, self._key = shard, checkpoint, key
        self._line, self._tally = 0, Tally()
        self.earlier: pl.DataFrame | None = None
        """What `so_far` gave at the checkpoint."""
        self.counters: dict[str, Any] = {}
        """JSON of the caller's own, which is saved and restored with it."""
        if checkpoint and (saved := checkpoint.load()) and saved[1].get("key") == key:
            self.earlier, state = saved
            self._line, self._tally = state["line"], Tally(**state["tally"])
            self._tally.subsets = Counter(self._tally.subsets)
            self.counters = state.get("counters", {})
            log.info(f"Resuming from the checkpoint, after line {self._line:,}")

    def batches(
        self, so_far: Callable[[], pl.DataFrame], *, all_fields: bool = False
    ) -> Iterator[Batch]:
        """Yield the batches that are left.

        The caller reads each, and has it in `so_far`, before the next.
        """
        return self._tallied(self._shard.batches(self._line, all_fields=all_fields), so_far)

    def run(
        self,
        examine: Callable[[Batch], Findings],
        add: Callable[[Findings], None],
        so_far: Callable[[], pl.DataFrame],
        *,
        threads: int,
        all_fields: bool = False,
    ) -> None:
        """Examine the batches that are left on any thread, and add their findings on this one."""
        left = self._shard.batches(self._line, all_fields=all_fields)
        deque(self._tallied(_collected(examine, add, left, threads), so_far), maxlen=0)

    def _tallied(
        self, batches: Iterable[Batch], so_far: Callable[[], pl.DataFrame]
    ) -> Iterator[Batch]:
        for batch in batches:
            yield batch
            self._tally.add(batch.tally)
            if self._checkpoint and self._checkpoint.due():
                frame = so_far()
                state = {"key": self._key, "line": batch.lines.stop - 1, "counters": self.counters}
                self._checkpoint.save(frame, state | {"tally": vars(self._tally)})
        self._shard.conclude(self._tally)
        if self._tally.unread:
            self._shard.notes["unread_fields"] = self._tally.unread


def _collected(
    examine: Callable[[Batch], Findings],
    add: Callable[[Findings], None],
    batches: Iterable[Batch],
    threads: int,
) -> Iterator[Batch]:
    """Examine the batches on several threads, add their findings in order, and yield each when done."""
    if threads == 1:
        for batch in batches:
            add(examine(batch))
            yield batch
        return
    running: deque[tuple[Batch, Future[Findings]]] = deque()

    def finish_oldest() -> Batch:
        batch, findings = running.popleft()
        add(findings.result())
        return batch

    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            running.append((batch, pool.submit(examine, batch)))
            while running and (len(running) > 2 * threads or running[0][1].done()):
                yield finish_oldest()
        while running:
            yield finish_oldest()


class Edits:
    """What was done to each batch of a copy, so that a killed job does no batch's work twice.

    The copy itself is written from its start again, since no format can go on in the middle.
    """

    def __init__(self, output: Path | None) -> None:
        self._journal = Journal(output) if output else None
        self._earlier = self._journal.entries() if self._journal else iter(())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, sort: type[BaseException] | None, *_: object) -> None:
        """Keep the notes only where running again may finish the copy."""
        if self._journal and sort in (None, InputError):
            self._journal.path.unlink()

    def earlier(self, batch: Batch) -> Any:
        """Return what was noted of the next batch, and restore its tally. None if it is new."""
        if (entry := next(self._earlier, None)) is None:
            return None
        lines, tally, noted = entry
        if self._journal and lines != [batch.lines.start, batch.lines.stop]:
            raise InputError(
                f"{self._journal.path} was of another release, and is gone. Run again."
            )
        if batch.lines.start == 1:
            log.info("Resuming from the checkpoint")
        batch.tally = Tally(**tally | {"subsets": Counter(tally["subsets"])})
        return noted

    def note(self, batch: Batch, noted: object) -> None:
        """Note a JSON value for the next batch, whose documents have been read."""
        if self._journal:
            self._journal.append([[batch.lines.start, batch.lines.stop], vars(batch.tally), noted])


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
    """Do what `pass_over` does, for work that reads each batch in its own way."""
    loop = Pass(shard, checkpoint)
    parts = [no_rows if loop.earlier is None else loop.earlier]
    for batch in loop.batches(lambda: pl.concat(parts)):
        parts.append(work(batch))
        if len(parts) > _PARTS_BEFORE_MERGING:
            parts[:] = [merge(pl.concat(parts))]
    return merge(pl.concat(parts)), shard.notes


def utf8(text: str) -> bytes:
    """Encode a text as UTF-8, its lone surrogates too."""
    return text.encode("utf-8", "surrogatepass")
