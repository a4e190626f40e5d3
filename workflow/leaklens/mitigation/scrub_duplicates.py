"""Find the documents whose text equals that of an earlier one, in any shard."""

import hashlib
import math
from array import array
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from leaklens.config.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.storage.tables import Table

DIGESTS = Table("digests", {"line": pl.Int64, "high": pl.UInt64, "low": pl.UInt64})
"""A 128-bit hash of each document's text in one shard."""

REPEATS = Table("repeats", {"shard": pl.Int32, "line": pl.Int64})
"""The documents to drop. `shard` is the shard's place in the corpus, from 0."""

DOCUMENTS_IN_MEMORY = 20_000_000


def digest_shard(path: Path, reading: Reading) -> pl.DataFrame:
    lines, digests = array("q"), bytearray()
    for document in Shard(path, reading).documents():
        lines.append(document.line)
        text = document.text.encode(errors="surrogatepass")
        digests += hashlib.sha256(text).digest()[:16]
    high, low = np.frombuffer(digests, dtype="<u8").reshape(-1, 2).T
    return pl.DataFrame({"line": np.asarray(lines, dtype=np.int64), "high": high, "low": low})


def find_repeats(digests: Sequence[Path], in_memory: int = DOCUMENTS_IN_MEMORY) -> pl.DataFrame:
    """A large corpus takes several passes, each over the hashes with one remainder."""
    passes = max(1, math.ceil(sum(len(DIGESTS.read(p, ["line"])) for p in digests) / in_memory))
    repeats = []
    for remainder in range(passes):
        part = pl.concat(
            DIGESTS.read(path).filter(pl.col("low") % passes == remainder).with_columns(shard=place)
            for place, path in enumerate(digests)
        )
        first = pl.struct("high", "low").is_first_distinct()
        repeats.append(part.filter(~first).select("shard", "line"))
    return pl.concat(repeats).sort("shard", "line")


def repeated_lines(repeats: Path, place: int) -> set[int]:
    """Of one shard, without reading those of all others."""
    REPEATS.notes(repeats)
    rows = pl.scan_parquet(repeats, glob=False, hive_partitioning=False).filter(shard=place)
    return set(rows.collect()["line"])
