"""The seeded order of mentions, from which a pair's context is the first."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from leaklens.base.settings import seeded_rank


def mention_ranks(seed: int, checksums: ArrayLike, starts: ArrayLike) -> NDArray[np.uint64]:
    """63-bit hashes of a document's CRC-32 and a position in it, however the corpus is cut."""
    value = np.asarray(checksums, np.uint64) << np.uint64(32) | np.asarray(starts, np.uint64)
    value = value + np.uint64(seeded_rank(seed, "context"))
    # SplitMix64's finalizer.
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        value = (value ^ value >> np.uint64(shift)) * np.uint64(factor)
    ranks: NDArray[np.uint64] = (value ^ value >> np.uint64(31)) >> np.uint64(1)
    return ranks
