"""The items of one shard."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.config.inventory import kind_key
from leaklens.config.reading import Reading
from leaklens.corpus.batch import Tally
from leaklens.corpus.conversations import turns_of
from leaklens.corpus.shard import Shard
from leaklens.inventory.owners import owners_of
from leaklens.inventory.rules import Item, Rules
from leaklens.inventory.tables import FOUND
from leaklens.kinds import KINDS
from leaklens.pairs.labels import label_fault

Find = Callable[[Sequence[str]], Iterable[list[Item]]]
"""Gives the items of each text."""

# Longer than any rule looks back, so that no document changes what is found in the next.
_BETWEEN = f"\n{'~' * 80}\n"
_CHARACTERS_AT_ONCE, _OVERLAP = 2**22, 2**14
_ROWS_IN_PYTHON = 100_000
_NAMING = ("kind", "key", "object", "subject")


def by_rules(rules: Rules) -> Find:
    def find(texts: Sequence[str]) -> list[list[Item]]:
        starts = [0, *accumulate(len(text) + len(_BETWEEN) for text in texts)]
        joined, found = _BETWEEN.join(texts), [list[Item]() for _ in texts]
        for part in range(0, len(joined), _CHARACTERS_AT_ONCE):
            lead = min(part, _OVERLAP)
            for start, end, kind in rules.find(
                joined[part - lead : part + _CHARACTERS_AT_ONCE + _OVERLAP]
            ):
                if lead <= start < lead + _CHARACTERS_AT_ONCE:
                    number = bisect_right(starts, part - lead + start) - 1
                    shift = part - lead - starts[number]
                    found[number].append(Item(start + shift, end + shift, kind))
        return found

    return find


def items_in(
    path: Path, reading: Reading, find: Find, region: str | None = None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A FOUND frame, and the shard's notes. Memory grows with the distinct items alone."""
    shard, tally, counts = Shard(path, reading), Tally(), _Counts(region)
    for batch in shard.batches():
        documents = batch.documents()
        tally.add(batch.tally)
        for document, items in zip(documents, find([one.text for one in documents]), strict=True):
            if items:
                turns = turns_of(batch.record(document.line), batch.reading)
                counts.add(document.text, items, owners_of(items, document.text, turns))
    shard.conclude(tally)
    return counts.frame(), shard.notes


def summed(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Of FOUND frames."""
    return pl.concat(frames).group_by(_NAMING).sum().sort(_NAMING)


class _Counts:
    def __init__(self, region: str | None) -> None:
        self._region = region
        self._frame = pl.DataFrame(schema=pl.Schema(FOUND.columns))
        self._rows: defaultdict[tuple[str, ...], Counter[str]] = defaultdict(Counter)

    def add(self, text: str, items: Sequence[Item], owners: Sequence[str]) -> None:
        seen = set()
        for (start, end, name), owner in zip(items, owners, strict=True):
            kind, label = KINDS[kind_key(name, self._region)], " ".join(text[start:end].split())
            if name == "date":  # In a table, only this order is beyond doubt.
                label = kind.canonical(label)  # type: ignore[attr-defined]
            if label_fault(label) or (key := kind.object_key(label)) is None:
                continue
            self._rows[name, key, label, owner].update(
                mentions=1, documents=(name, key) not in seen
            )
            seen.add((name, key))
        if len(self._rows) > _ROWS_IN_PYTHON:
            self.frame()

    def frame(self) -> pl.DataFrame:
        rows = [(*row, own["mentions"], int(own["documents"])) for row, own in self._rows.items()]
        self._frame = summed([self._frame, pl.DataFrame(rows, self._frame.schema, orient="row")])
        self._rows.clear()
        return self._frame
