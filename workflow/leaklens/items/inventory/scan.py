"""The items of one shard."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage import Checkpoint
from leaklens.base.text import without_controls
from leaklens.corpus import ALL_FIELDS, Batch, Pass, Reading, Shard, Turn, turns_of
from leaklens.items.inventory.escapes import label_of
from leaklens.items.inventory.item_kinds import CODE, DAY, Item, kind_key
from leaklens.items.inventory.merge import FOUND, summed
from leaklens.items.inventory.owners import owners_of
from leaklens.items.inventory.rules import Rules
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.labels import label_fault

Find = Callable[[Sequence[str]], Iterable[list[Item]]]
"""Gives the items of each text."""

# No rule reaches across this, so that no document changes what is found in the next.
_BETWEEN = f"\n{'x~' * 60}~~\n"
_CHARACTERS_AT_ONCE, _OVERLAP = 2**22, 2**14
_ROWS_IN_PYTHON = 100_000
_LONGEST_NAME = 60


def by_rules(rules: Rules) -> Find:
    """Return a search by these rules, which reads many texts in one go."""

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
    path: Path,
    reading: Reading,
    find: Find,
    region: str | None = None,
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A FOUND frame, and the shard's notes. Memory grows with the distinct items alone."""
    loop = Pass(shard := Shard(path, reading), checkpoint)
    counts = _Counts(region, loop.earlier)
    unread = loop.counters = Counter(loop.counters)
    for batch in loop.batches(counts.frame, all_fields=True):
        records = list(_turns_in(batch))
        texts = ["\n".join(turn.text for turn in turns) for turns in records]
        for text, turns, items in zip(texts, records, find(texts), strict=True):
            if items:
                counts.add(text, items, owners_of(items, text, turns))
        if batch.reading.text_field != ALL_FIELDS:
            unread.update(_unread_with_items(batch, find))
    return counts.frame(), shard.notes | {"unread_items": dict(unread)}


def _turns_in(batch: Batch) -> Iterator[list[Turn]]:
    for line, text, _ in batch.documents():
        record = batch.record(line)
        is_plain = batch.reading.is_one_text and isinstance(
            record.get(batch.reading.fields[0]), str
        )
        yield [Turn("text", text)] if is_plain else turns_of(record, batch.reading, named=True)


def _unread_with_items(batch: Batch, find: Find) -> Iterator[str]:
    """Yield the name of a field that is not read, for each record in which it holds an item."""

    def has_items(texts: Sequence[str]) -> list[bool]:
        return [any(item.kind not in (CODE, DAY) for item in items) for items in find(texts)]

    if any(has_items([batch.unread_text()])):
        fields = [(name, "\n".join(own)) for one in batch.unread() for name, own in one.items()]
        held = zip(fields, has_items([f"{name}: {text}" for name, text in fields]), strict=True)
        yield from (without_controls(name[:_LONGEST_NAME]) for (name, _), has in held if has)


class _Counts:
    def __init__(self, region: str | None, earlier: pl.DataFrame | None) -> None:
        self._frame = pl.Schema(FOUND.columns).to_frame() if earlier is None else earlier
        self._rows: list[tuple[str, str, str, str, int, int]] = []
        self._keyed = lru_cache(2**16)(partial(_label_and_key, region))

    def add(self, text: str, items: Sequence[Item], owners: Sequence[str]) -> None:
        seen = set()
        for (start, end, kind), owner in zip(items, owners, strict=True):
            label, key = self._keyed(kind, text[start:end])
            if key is not None:
                self._rows.append((kind, key, label, owner, 1, int((kind, key) not in seen)))
                seen.add((kind, key))
        if len(self._rows) > max(_ROWS_IN_PYTHON, len(self._frame) // 2):
            self.frame()

    def frame(self) -> pl.DataFrame:
        new = pl.DataFrame(self._rows, self._frame.schema, orient="row")
        self._frame = summed([self._frame, new])
        self._rows.clear()
        return self._frame


def _label_and_key(region: str | None, kind: str, written: str) -> tuple[str, str | None]:
    """A date keeps its spelling until all of the file has shown whether its day comes first."""
    label = label_of(written)
    if label_fault(label):
        return label, None
    if kind in ("date", DAY):
        return label, label
    return label, KINDS[kind_key("identifier" if kind == CODE else kind, region)].object_key(label)
