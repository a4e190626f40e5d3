"""The scan: where each pair's labels stand near each other in one shard."""

import logging
from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.config.counting import Engine, ScanSettings
from leaklens.corpus.batch import Tally
from leaklens.corpus.shard import Shard
from leaklens.counting.evidence import joined_scans
from leaklens.counting.labels import pairs_key
from leaklens.counting.reference import ReferenceScan
from leaklens.counting.sweep import Collector, sweep
from leaklens.settings import content_key
from leaklens.storage.checkpoint import Checkpoint

log = logging.getLogger(__name__)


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
    collector = _collector(pairs, settings, engine, cache)
    source = Shard(shard, settings.reading)
    earlier, after_line, tally, key = None, 0, Tally(), ""
    if checkpoint is not None:
        key = content_key(settings, pairs_key(pairs), shard.stat().st_size)
        saved = checkpoint.load()
        if saved is not None and saved[1].get("key") == key:
            earlier, state = saved
            after_line, tally = state["line"], Tally(**state["tally"])
            tally.subsets = Counter(tally.subsets)
            log.info(f"Resuming from the checkpoint, after line {after_line:,}")

    def so_far() -> pl.DataFrame:
        return collector.frame() if earlier is None else joined_scans(earlier, collector.frame())

    for batch in sweep(collector, source.batches(after_line), threads):
        tally.add(batch.tally)
        if checkpoint is not None and checkpoint.due():
            checkpoint.save(so_far(), {"key": key, "line": batch.lines[-1], "tally": vars(tally)})
    source.conclude(tally)
    return so_far(), source.notes | {"max_distance": settings.max_distance}


def _collector(
    pairs: pl.DataFrame, settings: ScanSettings, engine: Engine, cache: Path | None
) -> Collector[Any]:
    if engine == "fast":
        # Imported here, so that the reference engine runs without numba.
        from leaklens.counting.fast_scan import FastScan
        from leaklens.counting.search import is_compiled

        if is_compiled(settings.kind):
            return FastScan(pairs, settings, cache)
    return ReferenceScan(pairs, settings)
