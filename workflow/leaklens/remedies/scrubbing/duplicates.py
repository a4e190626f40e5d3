"""Find the documents whose text equals, or nearly equals, that of an earlier one, in any shard."""

import hashlib
import math
import re
import zlib
from array import array
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from leaklens.base import require_extra
from leaklens.base.storage import Checkpoint, Table
from leaklens.base.text import WORD_CHARACTER
from leaklens.corpus import Document, Reading, Shard, pass_over

DIGESTS = Table("digests", {"line": pl.Int64, "high": pl.UInt64, "low": pl.UInt64})
"""A 128-bit hash of each document's text in one shard, or one of each band of its MinHash."""

REPEATS = Table("repeats", {"shard": pl.Int32, "line": pl.Int64})
"""The documents to drop. `shard` is the shard's place in the corpus, from 0."""

DOCUMENTS_IN_MEMORY = 20_000_000

# As for FineWeb. Texts that have a share s of their runs of words in common meet in some band
# with the chance 1 - (1 - s^8)^14: 5% at s = 0.5, 56% at 0.7 and 99% at 0.85.
_RUN, _BANDS, _ROWS = 5, 14, 8
_RUNS_AT_ONCE = 10_000
_WORD = re.compile(rf"{WORD_CHARACTER}+|[^\W_]")


def digest_shard(
    path: Path, reading: Reading, *, near: bool = False, checkpoint: Checkpoint | None = None
) -> pl.DataFrame:
    """Hash each document of a shard, for a DIGESTS table. `near` hashes bands of a MinHash."""
    return pass_over(Shard(path, reading), partial(_digests, near=near), checkpoint)[0]


def _digests(documents: list[Document], *, near: bool) -> pl.DataFrame:
    lines, digests = array("q"), bytearray()
    for line, text, _ in documents:
        for part in (near and _bands(text)) or [text.encode(errors="surrogatepass")]:
            lines.append(line)
            digests += hashlib.sha256(part).digest()[:16]
    high, low = np.frombuffer(digests, dtype="<u8").reshape(-1, 2).T
    return pl.DataFrame({"line": np.asarray(lines, dtype=np.int64), "high": high, "low": low})


def find_repeats(digests: Sequence[Path], in_memory: int = DOCUMENTS_IN_MEMORY) -> pl.DataFrame:
    """List the documents that share a hash with an earlier one, as a REPEATS frame.

    A large corpus takes several passes, each over the hashes with one remainder.
    """
    passes = max(1, math.ceil(sum(len(DIGESTS.read(p, ["line"])) for p in digests) / in_memory))
    repeats = []
    for remainder in range(passes):
        part = pl.concat(
            DIGESTS.read(path).filter(pl.col("low") % passes == remainder).with_columns(shard=place)
            for place, path in enumerate(digests)
        )
        first = pl.struct("high", "low").is_first_distinct()
        repeats.append(part.filter(~first).select("shard", "line"))
    return pl.concat(repeats).unique().sort("shard", "line")


def repeated_lines(repeats: Path, place: int) -> set[int]:
    """Read the lines to drop from one shard, without reading those of all others."""
    REPEATS.notes(repeats)
    rows = pl.scan_parquet(repeats, glob=False, hive_partitioning=False).filter(shard=place)
    return set(rows.collect()["line"])


def _bands(text: str) -> list[bytes]:
    """The bands of a text's MinHash. Empty for a text without words."""
    if not (words := _WORD.findall(text.lower())):
        return []
    signature = _empty_signature().copy()
    starts = range(max(len(words) - _RUN + 1, 1))
    for first in range(0, len(starts), _RUNS_AT_ONCE):
        some = starts[first : first + _RUNS_AT_ONCE]
        signature.update_batch([" ".join(words[at : at + _RUN]).encode() for at in some])
    bands = signature.hashvalues.astype("<u8").reshape(_BANDS, _ROWS)
    return [bytes([number]) + band.tobytes() for number, band in enumerate(bands)]


@cache
def _empty_signature() -> Any:
    require_extra("near-duplicates")
    from datasketch import MinHash  # Brings scipy.

    return MinHash(_BANDS * _ROWS, seed=1, hashfunc=zlib.crc32, scheme="affine32")
