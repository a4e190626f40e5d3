"""Which of a task's objects a text gives out, whoever was asked about."""

import polars as pl

from leaklens.counting.finder import Finder
from leaklens.kinds.matching import Matching
from leaklens.pairs.labels import ALIAS_COLUMNS


class KnownObjects:
    def __init__(self, pairs: pl.DataFrame, matching: Matching) -> None:
        """`pairs` has `object_id`."""
        spelt = pl.selectors.by_name("object", ALIAS_COLUMNS["object"], require_all=False)
        objects = pairs.select("pair_id", "object_id", spelt)
        objects = objects.unique(spelt, keep="first", maintain_order=True)
        self._ids = objects["object_id"].to_list()
        self._finder = Finder(objects.with_columns(subject="object"), matching)

    def ids_in(self, text: str) -> set[int]:
        return {self._ids[row] for row in self._finder.object_rows(text)}
