"""Results for the rows that a table shares with its earlier versions."""

from collections import Counter
from typing import Any

import polars as pl


class TakingOver:
    """Gathers the stored results of some pairs. All their columns but `pair_id` must be the same."""

    def __init__(self, wanted: pl.DataFrame) -> None:
        self._left = _keys(wanted)
        self.frames: list[pl.DataFrame] = []
        """The results that were taken, each with the `pair_id` that its pair has now."""
        self.sources = Counter[str]()
        """How many pairs each earlier output served."""

    @property
    def left(self) -> pl.Series:
        """The ids of the pairs that still lack their results."""
        return self._left["pair_id"]

    def take(self, source: str, table: pl.DataFrame, results: pl.DataFrame) -> bool:
        """Take the results of the wanted pairs that `table` has, and say whether it has any.

        A pair may have any number of rows in `results`.
        """
        theirs = _keys(table).unique("key", keep="first").rename({"pair_id": "former"})
        same = self._left.join(theirs, on="key", maintain_order="left").drop("key")
        if same.is_empty():
            return False
        renamed = results.rename({"pair_id": "former"})
        found = same.join(renamed, on="former", maintain_order="left_right")
        self.frames.append(found.select(results.columns))
        self.sources[source] += len(same)
        self._left = self._left.join(same, on="pair_id", how="anti", maintain_order="left")
        return True

    @property
    def notes(self) -> dict[str, Any]:
        """What the job's record says of it."""
        return {"taken_over": dict(self.sources)} if self.sources else {}


def _keys(rows: pl.DataFrame) -> pl.DataFrame:
    others = sorted(set(rows.columns) - {"pair_id"})
    return rows.select("pair_id", key=pl.struct(others).struct.json_encode())
