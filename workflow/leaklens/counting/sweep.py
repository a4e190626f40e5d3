"""One pass of an engine over a shard, on any number of threads."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

import polars as pl

from leaklens.corpus.batch import Batch

Findings = TypeVar("Findings")


class Collector(Protocol[Findings]):
    def examine(self, batch: Batch) -> Findings:
        """Called on any thread, in any order."""

    def add(self, findings: Findings, /) -> None:
        """Called on one thread, in the shard's order."""

    def frame(self) -> pl.DataFrame:
        """All that was added so far."""


def sweep(
    collector: Collector[Findings], batches: Iterable[Batch], threads: int
) -> Iterator[Batch]:
    """Give each batch to the collector, and yield it once its findings are added."""
    if threads == 1:
        for batch in batches:
            collector.add(collector.examine(batch))
            yield batch
        return
    running: deque[tuple[Batch, Future[Findings]]] = deque()

    def finish_oldest() -> Batch:
        batch, findings = running.popleft()
        collector.add(findings.result())
        return batch

    with ThreadPoolExecutor(threads) as pool:
        for batch in batches:
            running.append((batch, pool.submit(collector.examine, batch)))
            while running and (len(running) > 2 * threads or running[0][1].done()):
                yield finish_oldest()
        while running:
            yield finish_oldest()
