"""The uniform and the balanced sample, taken from the counted candidates."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from leaklens.base import InputError
from leaklens.config import SampleName
from leaklens.studies.memorization.schemas import CANDIDATES, OCCURRENCES, SEQUENCES

log = logging.getLogger(__name__)

BUCKETS_PER_DOUBLING = 4
# A bucket's lowest count is the first whole number at or above 2^(i/4).
_LOWEST_COUNTS = sorted({int(np.ceil(2 ** (i / BUCKETS_PER_DOUBLING))) for i in range(200)})


def bucket(duplicates: pl.Expr) -> pl.Expr:
    """The lowest count in each count's bucket of a quarter power of two. Zero has its own."""
    lowest = pl.lit(pl.Series([0, *_LOWEST_COUNTS], dtype=pl.Int64))
    index = lowest.search_sorted(duplicates.fill_null(0), side="right") - 1
    return pl.when(duplicates.is_not_null()).then(lowest.gather(index))


def take_samples(
    candidates: Sequence[Path],
    fingerprints: pl.DataFrame,
    occurrences: Sequence[Path],
    samples: Sequence[SampleName],
    size: int,
) -> pl.DataFrame:
    """Take the samples from the candidates, and return them as a SEQUENCES frame.

    An occurrences file counts as often as it is listed.
    """
    totals = np.zeros(fingerprints.height, np.int64)
    for path in occurrences:
        found = OCCURRENCES.read(path)
        totals[found["fingerprint"].to_numpy()] += found["count"].to_numpy()
    if not totals.all():
        raise InputError(
            "A sampled sequence is not in the corpus, so a shard changed between two passes. "
            "Run `touch` on the shards, and start the workflow again."
        )
    counted = (
        pl.concat([CANDIDATES.read(path, ["draw", "digest"]) for path in candidates])
        .join(fingerprints.select("digest", pl.Series("duplicates", totals)), on="digest")
        .sort("draw")
    )
    draws = {"uniform": counted["draw"].head(size), "balanced": _balanced(counted, size)}
    for name in samples:
        if len(draws[name]) < size:
            log.warning(
                f"The {name} sample has {len(draws[name]):,} sequences, not {size:,}: too few of "
                "the drawn places have a whole sequence after them. Raise `candidates`."
            )
    chosen = (
        counted.select(
            "draw",
            "duplicates",
            *(
                (pl.col("draw").is_in(drawn.implode()) & (name in samples)).alias(name)
                for name, drawn in draws.items()
            ),
            given=False,
        )
        .filter(pl.any_horizontal(*draws))
        .with_row_index("sequence_id")
    )
    # One shard's tokens at a time.
    parts = [chosen.join(CANDIDATES.read(path), on="draw") for path in candidates]
    columns = SEQUENCES.columns
    return pl.concat(parts).sort("sequence_id").select(*columns).cast(pl.Schema(columns))


def _balanced(counted: pl.DataFrame, size: int) -> pl.Series:
    """Distinct texts, taken from each bucket in turn. One that runs out leaves its turns to others."""
    return (
        counted.unique("digest", keep="first", maintain_order=True)
        .with_columns(bucket=bucket(pl.col("duplicates")))
        .sort(pl.int_range(pl.len()).over("bucket"), "draw")["draw"]
        .head(size)
    )
