"""The scan: where each pair's labels stand near each other in one shard."""

from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage import Checkpoint
from leaklens.config import Engine, ScanSettings
from leaklens.counting.engines import engine_for
from leaklens.counting.evidence import joined_scans
from leaklens.counting.reference import ReferenceScan
from leaklens.counting.sweep import Collector, sweep
from leaklens.counting.unread import UnreadSearch, WithUnread
from leaklens.items.kinds import KINDS, Matching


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
    matching = Matching(KINDS[settings.kind], settings.match, settings.spellings)
    unread = UnreadSearch(
        pairs, matching, settings.max_distance, getattr(collector, "may_hold_item", None)
    )
    both = WithUnread(collector, unread)
    scan, notes = sweep(
        shard, pairs, settings, both, joined_scans, threads, checkpoint, unread=True
    )
    return scan, notes | {"max_distance": settings.max_distance}


def _collector(
    pairs: pl.DataFrame, settings: ScanSettings, engine: Engine, cache: Path | None
) -> Collector[Any]:
    if engine_for(engine, settings.kind) == "fast":
        from leaklens.counting.fast_scan import FastScan  # Brings numba.

        return FastScan(pairs, settings, cache)
    return ReferenceScan(pairs, settings)
