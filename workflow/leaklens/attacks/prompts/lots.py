"""The lots by which pairs draw, so that a change to a table of pairs moves few of the draws."""

import polars as pl

from leaklens.base import seeded_rank


def lots_of(pairs: pl.DataFrame, seed: int) -> list[int]:
    """Give each pair the number by which it draws, whichever row it stands in."""
    return [seeded_rank(seed, "lot", *labels) for labels in pairs["subject", "object"].iter_rows()]
