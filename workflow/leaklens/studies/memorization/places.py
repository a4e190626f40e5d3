"""Seeded places in a corpus, the same however it is cut into shards.

Think of all documents laid end to end in the order of their digests, copies side by side. That line
does not depend on the shards, and a place is a seeded random byte of it.
"""

import hashlib
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leaklens.base import InputError, seeded_rank
from leaklens.base.storage import Checkpoint
from leaklens.corpus import Document, Shard, pass_over, utf8
from leaklens.studies.memorization.schemas import DOCUMENTS, PLACES

DOCUMENTS_AT_ONCE = 8_000_000


def list_documents(
    shard: Shard, checkpoint: Checkpoint | None = None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Return the digest and size of each of a shard's DOCUMENTS, and the shard's notes."""

    def describe(documents: list[Document]) -> pl.DataFrame:
        rows = []
        for line, text, subset in documents:
            data = utf8(text)
            digest = hashlib.sha256(utf8(f"{subset or ''}\n"))
            digest.update(data)
            rows.append((int.from_bytes(digest.digest()[:8]), line, len(data)))
        return pl.DataFrame(rows, schema=pl.Schema(DOCUMENTS.columns), orient="row")

    documents, notes = pass_over(shard, describe, checkpoint)
    return documents.sort("digest", "line"), notes


def draw_places(lists: Sequence[Path], *, tokens: int, count: int, seed: int) -> pl.DataFrame:
    """Draw PLACES from each shard's DOCUMENTS file. Of a document's copies they name the first.

    A token has at least one byte, so no sequence starts in a document's last `tokens` bytes but one.
    """
    starts = (pl.col("bytes") - tokens + 1).alias("starts")
    scans = [
        pl.scan_parquet(path, glob=False, hive_partitioning=False)
        .select("digest", pl.lit(number, pl.Int32).alias("shard"), "line", starts)
        .filter(pl.col("starts") > 0)
        for number, path in enumerate(lists)
    ]
    sizes = [scan.select(pl.len(), pl.sum("starts")).collect().row(0) for scan in scans]
    documents, total = (sum(column) for column in zip(*sizes, strict=True))
    if not total:
        raise InputError(too_short(tokens))

    points = _distinct_points(total, count, seed)
    places, passed = [], 0
    for stretch in _stretches(scans, math.ceil(documents / DOCUMENTS_AT_ONCE)):
        ends = passed + stretch["starts"].to_numpy().cumsum()
        draws = np.flatnonzero((points >= passed) & (points < ends[-1]))
        rows = np.searchsorted(ends, points[draws], side="right")
        digests = stretch["digest"].to_numpy()
        first_copies = stretch[np.searchsorted(digests, digests[rows])]
        byte = points[draws] - ends[rows] + stretch["starts"].to_numpy()[rows]
        places.append(
            first_copies.select(pl.Series("draw", draws), "shard", "line", pl.Series("byte", byte))
        )
        passed = int(ends[-1])
    return pl.concat(places).sort("draw").cast(pl.Schema(PLACES.columns))


def too_short(tokens: int) -> str:
    """Return the error's words for a corpus that holds no sequence of this length."""
    return (
        f"memorization: no drawn place in the corpus has {tokens:,} tokens after it in its "
        "document. Lower the longest of `context_tokens` or `suffix_tokens`, or raise `candidates`."
    )


def _stretches(scans: list[pl.LazyFrame], count: int) -> Iterator[pl.DataFrame]:
    """The line of all documents, in pieces that fit in memory."""
    for index in range(count):
        low = pl.lit(2**64 * index // count, pl.UInt64)
        high = pl.lit(2**64 * (index + 1) // count - 1, pl.UInt64)
        parts = [scan.filter(pl.col("digest").is_between(low, high)).collect() for scan in scans]
        if not (stretch := pl.concat(parts)).is_empty():
            yield stretch.sort("digest", "shard", "line")


def _distinct_points(total: int, count: int, seed: int) -> NDArray[np.int64]:
    """Up to `count` numbers below `total`. A larger count starts with the same ones."""
    # numpy keeps a bit generator's raw stream the same in every release.
    raw = np.random.PCG64(seeded_rank(seed, "memorization")).random_raw(count)
    points = (np.asarray(raw) % np.uint64(total)).astype(np.int64)
    return points[np.sort(np.unique(points, return_index=True)[1])]
