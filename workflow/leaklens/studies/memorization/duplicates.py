"""How often a shard holds each candidate's text, by Rabin and Karp's rolling hash.

Memory holds only fingerprints. A hash only proposes a match, and a digest of the bytes confirms it.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from leaklens.base.storage import Checkpoint
from leaklens.corpus import Document, Shard, pass_over, utf8
from leaklens.counting import Array, inlined, kernel
from leaklens.studies.memorization.fingerprints import digest, head_bytes, powers
from leaklens.studies.memorization.schemas import OCCURRENCES

PIECE_BYTES = 2**16
MATCHES_AT_ONCE = 2**12
_TEXTS_PER_FILTER_WORD = 4
_NOT_IN_UTF8 = b"\xff"


def count_occurrences(
    shard: Shard, fingerprints: pl.DataFrame, tokens: int, checkpoint: Checkpoint | None = None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Count each fingerprint's text in a shard. Return OCCURRENCES, and the shard's notes.

    Overlapping occurrences count, and none spans two documents.
    """
    finder = DuplicateCounter(fingerprints, head_bytes(tokens))

    def count(documents: list[Document]) -> pl.DataFrame:
        found = Counter(finder.find(_NOT_IN_UTF8.join(utf8(text) for _, text, _ in documents)))
        return pl.DataFrame(list(found.items()), pl.Schema(OCCURRENCES.columns), orient="row")

    return pass_over(shard, count, checkpoint, add_up)


def add_up(occurrences: pl.DataFrame) -> pl.DataFrame:
    """Merge the OCCURRENCES rows of each fingerprint into one."""
    return occurrences.group_by("fingerprint").sum().sort("fingerprint")


class DuplicateCounter:
    """Finds the texts of a table of fingerprints in any bytes."""

    def __init__(self, fingerprints: pl.DataFrame, head: int) -> None:
        """`fingerprints` are sorted by `whole_hash`."""
        self._digests = fingerprints["digest"].to_list()
        self._sizes = fingerprints["bytes"].to_list()
        self._longest = max(self._sizes, default=head)
        # Texts that start alike and are equally long cost one look-up together.
        heads = fingerprints.select("head_hash", "bytes").unique().sort(pl.all())
        head_hashes = heads["head_hash"].to_numpy(writable=True)
        # A Bloom filter with each text's bits in one word: small enough for the cache, one load.
        bits = max((heads.height // _TEXTS_PER_FILTER_WORD).bit_length(), 12)
        marks, shift = np.zeros(2**bits, np.uint64), np.uint64(64 - bits)
        _fill_filter(head_hashes, shift, marks)
        self._tables = (
            head,
            marks,
            shift,
            head_hashes,
            heads["bytes"].to_numpy(writable=True),
            fingerprints["whole_hash"].to_numpy(writable=True),
            fingerprints["bytes"].to_numpy(writable=True),
            powers(self._longest),
        )
        self._prefixes = np.zeros(PIECE_BYTES + self._longest + 1, np.uint64)
        # One position can match every text, and the kernel stops only between positions.
        self._matches = np.empty((MATCHES_AT_ONCE + fingerprints.height, 2), np.int64)

    def find(self, data: bytes) -> Iterator[int]:
        """The row of a fingerprint, for each place where its text stands."""
        for offset in range(0, len(data), PIECE_BYTES):
            piece = data[offset : offset + PIECE_BYTES + self._longest]
            confirmed: dict[int, bytes] = {}
            for start, row in self._proposals(piece):
                text = piece[start : start + self._sizes[row]]
                if confirmed.get(row) == text or digest(text) == self._digests[row]:
                    confirmed[row] = text
                    yield row

    def _proposals(self, piece: bytes) -> Iterator[list[int]]:
        prefixes = self._prefixes[: len(piece) + 1]
        _hash_prefixes(np.frombuffer(piece, np.uint8), powers(1)[1], prefixes)
        start, stop = 0, min(PIECE_BYTES, len(piece) - self._tables[0] + 1)
        while start < stop:
            start, found = _propose(
                prefixes, start, stop, *self._tables, MATCHES_AT_ONCE, self._matches
            )
            yield from self._matches[:found].tolist()


@inlined
def _filter_bits(value: np.uint64) -> np.uint64:
    bits = np.uint64(0)
    for place in range(10, 40, 6):  # Above the hash's weakest bits, below those that pick the word.
        bits |= np.uint64(1) << (value >> np.uint64(place) & np.uint64(63))
    return bits


@kernel
def _fill_filter(hashes: Array, shift: np.uint64, marks: Array) -> None:
    for index in range(len(hashes)):
        marks[hashes[index] >> shift] |= _filter_bits(hashes[index])


@kernel
def _hash_prefixes(data: Array, base: np.uint64, prefixes: Array) -> None:
    value = np.uint64(0)
    for index in range(len(data)):
        value = (value + np.uint64(data[index]) + np.uint64(1)) * base
        prefixes[index + 1] = value


@kernel
def _propose(
    prefixes: Array,
    start: int,
    stop: int,
    head: int,
    marks: Array,
    shift: np.uint64,
    head_hashes: Array,
    sizes: Array,
    whole_hashes: Array,
    whole_sizes: Array,
    powers: Array,
    enough: int,
    matches: Array,
) -> tuple[int, int]:
    """Fill `matches` with (position, row). Returns where to go on, and how many there are."""
    found, head_power = 0, powers[head]
    for position in range(start, stop):
        value = prefixes[np.uint64(position + head)] - prefixes[np.uint64(position)] * head_power
        if _filter_bits(value) & ~marks[value >> shift]:
            continue
        entry = np.searchsorted(head_hashes, value)
        while entry < len(head_hashes) and head_hashes[entry] == value:
            end = position + sizes[entry]
            if end < len(prefixes):
                whole = prefixes[end] - prefixes[position] * powers[sizes[entry]]
                row = np.searchsorted(whole_hashes, whole)
                while row < len(whole_hashes) and whole_hashes[row] == whole:
                    if whole_sizes[row] == sizes[entry]:
                        matches[found, 0], matches[found, 1] = position, row
                        found += 1
                    row += 1
            entry += 1
        if found >= enough:
            return position + 1, found
    return stop, found
