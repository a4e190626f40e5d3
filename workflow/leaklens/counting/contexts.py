"""For context prompts: the corpus text before one mention of each pair's object."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.config.counting import ContextSettings, Engine
from leaklens.corpus.batch import Tally
from leaklens.corpus.shard import Shard
from leaklens.counting.reference import ReferenceContexts
from leaklens.counting.sweep import Collector, sweep
from leaklens.storage.schemas import CONTEXTS


def find_contexts(
    shard: Path,
    pairs: pl.DataFrame,
    settings: ContextSettings,
    *,
    engine: Engine = "fast",
    threads: int = 1,
    cache: Path | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A CONTEXTS frame, and the shard's notes.

    A mention near the subject ranks before all others. One that opens its document has no
    context, and a pair without any other has no row.
    """
    collector = _collector(pairs, settings, engine, cache)
    source, tally = Shard(shard, settings.reading), Tally()
    for batch in sweep(collector, source.batches(), threads):
        tally.add(batch.tally)
    source.conclude(tally)
    return collector.frame(), source.notes


def _collector(
    pairs: pl.DataFrame, settings: ContextSettings, engine: Engine, cache: Path | None
) -> Collector[Any]:
    if engine == "fast":
        # Imported here, so that the reference engine runs without numba.
        from leaklens.counting.fast_contexts import FastContexts
        from leaklens.counting.search import is_compiled

        if is_compiled(settings.kind):
            return FastContexts(pairs, settings, cache)
    return ReferenceContexts(pairs, settings)


def merge_contexts(paths: Iterable[Path]) -> pl.DataFrame:
    """Each pair's context of the lowest rank, with one shard's contexts in memory at a time."""
    best = pl.DataFrame(schema=pl.Schema(CONTEXTS.columns))
    for path in paths:
        both = pl.concat([best, CONTEXTS.read(path, list(CONTEXTS.columns))])
        best = both.sort("pair_id", "rank", "text").filter(pl.col("pair_id").is_first_distinct())
    return best
