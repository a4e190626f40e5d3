"""A few bytes by which a text is found in a corpus: two rolling hashes, and a digest to be sure."""

import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leaklens.studies.memorization.schemas import CANDIDATES, FINGERPRINTS

# The hash of bytes b_1 .. b_n is the sum of (b_i + 1) * BASE^(n + 1 - i), modulo 2^64.
BASE = np.uint64(0x9E3779B97F4A7C15)
_LONGEST_HEAD = 256


def head_bytes(tokens: int) -> int:
    """How many first bytes stand for a sequence until more are compared. Every sequence has them."""
    return min(max(tokens // 2, 1), _LONGEST_HEAD)


def digest(data: bytes) -> bytes:
    """Return the 16 bytes that confirm a text."""
    return hashlib.sha256(data).digest()[:16]


def fingerprint(data: bytes, head: int) -> tuple[bytes, int, int, int]:
    """Return a text's row of FINGERPRINTS."""
    return digest(data), len(data), _rolling_hash(data[:head]), _rolling_hash(data)


def merge_fingerprints(candidates: Sequence[Path]) -> pl.DataFrame:
    """Each distinct text's fingerprint, sorted by `whole_hash`."""
    parts = [CANDIDATES.read(path, list(FINGERPRINTS.columns)) for path in candidates]
    return pl.concat(parts).unique("digest").sort("whole_hash", "digest")


def powers(count: int) -> NDArray[np.uint64]:
    """BASE to the powers 0 to `count`."""
    return _powers(1 << count.bit_length())[: count + 1]


@cache
def _powers(count: int) -> NDArray[np.uint64]:
    return np.cumprod(np.concatenate([np.ones(1, np.uint64), np.full(count, BASE)]))


def _rolling_hash(data: bytes) -> int:
    values = np.frombuffer(data, np.uint8).astype(np.uint64) + np.uint64(1)
    return int(values @ powers(len(data))[:0:-1])
