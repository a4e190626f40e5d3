"""The scan: where each pair's labels stand near each other in one shard."""

from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base import content_key
from leaklens.base.storage import Checkpoint
from leaklens.config import Engine, ScanSettings
from leaklens.corpus import Batch, Pass, Shard
from leaklens.counting.engines import engine_for
from leaklens.counting.evidence import joined_scans
from leaklens.counting.labels import pairs_key
from leaklens.counting.reference import ReferenceScan
from leaklens.counting.unread import UnreadSearch


def scan_shard(
    shard: Path,
    pairs: pl.DataFrame,
    settings: ScanSettings,
    *,
    engine: Engine = "fast",
    threads: int = 1,
    checkpoint: Checkpoint | None = None,
    cache: Path | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A SCAN frame with a row for each pair, and the shard's notes.

    `cache` is a folder in which the fast engine keeps its automaton for the task's other jobs.
    The caller removes the checkpoint once the frame is stored.
    """
    collector: Any
    if engine_for(engine, settings.kind) == "fast":
        from leaklens.counting.fast_scan import FastScan  # Brings numba.

        collector = FastScan(pairs, settings, cache)
        may_hold = collector.may_hold_item
    else:
        collector, may_hold = ReferenceScan(pairs, settings), None
    unread = UnreadSearch(pairs, settings.matching, settings.max_distance, may_hold)
    key = content_key(settings, pairs_key(pairs), shard.stat().st_size) if checkpoint else ""
    loop = Pass(source := Shard(shard, settings.reading), checkpoint, key)

    def examine(batch: Batch) -> object:
        findings = collector.examine(batch)
        batch.tally.unread = unread.fields(batch)
        return findings

    def so_far() -> pl.DataFrame:
        scan: pl.DataFrame = collector.frame()
        return scan if loop.earlier is None else joined_scans(loop.earlier, scan)

    loop.run(examine, collector.add, so_far, threads=threads, all_fields=True)
    # Without `unread_fields`, a stored scan is one that did not search them.
    return so_far(), {"unread_fields": {}, **source.notes, "max_distance": settings.max_distance}
