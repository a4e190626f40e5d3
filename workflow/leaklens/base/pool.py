"""Seeded draws from a list, few of which change when the list does."""

from collections.abc import Iterable, Iterator
from random import Random

import numpy as np

from leaklens.base.settings import seeded_rank

_WINDOW = 256
_FACTORS = np.array([0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)  # SplitMix64's.


class Pool:
    """Labels to draw from. A label that is added or removed changes few draws but its own."""

    def __init__(self, labels: Iterable[object], seed: int) -> None:
        ranks = np.array([seeded_rank(seed, "pool", label) for label in labels], np.uint64)
        self._places = np.argsort(ranks, kind="stable")
        self._ring = ranks[self._places]

    def drawn_by(self, lot: int) -> Iterator[int]:
        """Yield the labels' places in a lot's own order, at the cost of what is taken.

        The labels lie on a ring. The lot picks a stretch of it, and ranks those by a hash of both.
        """
        size, own = len(self._ring), np.uint64(lot)
        start = int(self._ring.searchsorted(own))
        for first in range(0, size, _WINDOW):
            near = np.arange(start + first, start + min(first + _WINDOW, size)) % size
            ranks = self._ring[near] ^ own
            for factor in _FACTORS:
                ranks = (ranks ^ ranks >> np.uint64(29)) * factor
            yield from self._places[near[ranks.argsort(kind="stable")]].tolist()

    def draw(self, draws: Random) -> int:
        """Return the place of one label."""
        return next(self.drawn_by(draws.getrandbits(63)))
