"""Counts of 64-bit keys, in memory that follows the distinct keys."""

import numpy as np

from leaklens.counting.kernels.compiling import Array

LEAST_PENDING = 2**18


class Histogram:
    """Sums the counts of equal keys, now and then."""

    def __init__(self) -> None:
        self._parts = [(np.zeros(0, np.int64), np.zeros(0, np.int64))]
        self._pending = 0

    def add(self, keys: Array, counts: Array) -> None:
        """Count each key so many more times."""
        self._parts.append((keys, counts))
        self._pending += len(keys)
        # Waiting until the new keys outnumber the old keeps the sorting near linear in all.
        if self._pending > max(LEAST_PENDING, len(self._parts[0][0])):
            self.totals()

    def update(self, other: "Histogram") -> None:
        """Add all that another histogram has counted."""
        for keys, counts in other._parts:
            if len(keys):
                self.add(keys, counts)

    def totals(self) -> tuple[Array, Array]:
        """The distinct keys, rising, and their counts."""
        keys, counts = map(np.concatenate, zip(*self._parts, strict=True))
        order = np.argsort(keys)
        keys = keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=-1))
        self._parts, self._pending = [(keys[starts], np.add.reduceat(counts[order], starts))], 0
        return self._parts[0]
