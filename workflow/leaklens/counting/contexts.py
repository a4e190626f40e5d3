"""For context prompts: the corpus text before one mention of each pair's object."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.storage.schemas import CONTEXTS
from leaklens.config.counting import ContextSettings, Engine
from leaklens.counting.evidence import with_own_text
from leaklens.counting.reference import ReferenceContexts
from leaklens.counting.sweep import Collector, sweep


def find_contexts(
    shard: Path,
    pairs: pl.DataFrame,
    settings: ContextSettings,
    *,
    engine: Engine = "fast",
    threads: int = 1,
    checkpoint: Checkpoint | None = None,
    cache: Path | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A CONTEXTS frame, and the shard's notes.

    A mention near the subject ranks before all others. One that opens its document has no
    context, and a pair without any other has no row.
    """
    collector = _collector(pairs, settings, engine, cache)
    return sweep(shard, pairs, settings, collector, _lowest_ranks, threads, checkpoint)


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


def _lowest_ranks(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    both = pl.concat([earlier, later]).sort("pair_id", "rank", maintain_order=True)
    return both.filter(pl.col("pair_id").is_first_distinct())


def merge_contexts(paths: Sequence[Path]) -> pl.DataFrame:
    """Each pair's context of the lowest rank. Texts are read only from shards that hold one."""
    best = pl.DataFrame(schema={"pair_id": pl.Int64, "rank": pl.UInt64, "shard": pl.Int64})
    for number, path in enumerate(paths):
        ranks = CONTEXTS.read(path, ["pair_id", "rank"])
        best = _lowest_ranks(best, ranks.with_columns(shard=pl.lit(number, pl.Int64)))
    chosen = [pl.DataFrame(schema=pl.Schema(CONTEXTS.columns))]
    for (number,), winners in best.group_by("shard"):
        contexts = CONTEXTS.read(paths[number])
        chosen.append(with_own_text(contexts.join(winners, on="pair_id", how="semi")))
    return pl.concat(chosen, how="diagonal").sort("pair_id")
