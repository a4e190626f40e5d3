"""One pass of an engine over a shard, on any number of threads, which a checkpoint resumes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

import polars as pl

from leaklens.base import content_key
from leaklens.base.storage import Checkpoint
from leaklens.config import ScanSettings
from leaklens.corpus import Batch, Pass, Shard
from leaklens.counting.labels import pairs_key

Findings = TypeVar("Findings")


class Collector(Protocol[Findings]):
    """What a pass does with each batch, and what it has made of them."""

    def examine(self, batch: Batch) -> Findings:
        """Search one batch, on any thread and in any order."""

    def add(self, findings: Findings, /) -> None:
        """Keep a batch's findings, on one thread and in the shard's order."""

    def frame(self) -> pl.DataFrame:
        """All that was added so far."""


def sweep(
    shard: Path,
    pairs: pl.DataFrame,
    settings: ScanSettings,
    collector: Collector[Any],
    join: Callable[[pl.DataFrame, pl.DataFrame], pl.DataFrame],
    threads: int,
    checkpoint: Checkpoint | None,
    *,
    unread: bool = False,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The collector's frame and the shard's notes. `join` adds a frame to that of earlier lines.

    With `unread`, the collector gets all fields, and what it puts in the tallies' `unread` is noted.
    """
    source = Shard(shard, settings.reading)
    key = content_key(settings, pairs_key(pairs), shard.stat().st_size) if checkpoint else ""
    loop = Pass(source, checkpoint, key)

    def so_far() -> pl.DataFrame:
        return collector.frame() if loop.earlier is None else join(loop.earlier, collector.frame())

    through = partial(collected, collector.examine, collector.add, threads=threads)
    deque(loop.batches(so_far, all_fields=unread, through=through), maxlen=0)
    return so_far(), source.notes


def collected(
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
