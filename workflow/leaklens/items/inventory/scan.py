"""The items of one shard."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage import Checkpoint
from leaklens.base.text import without_controls
from leaklens.corpus import ALL_FIELDS, Batch, Document, Pass, Reading, Shard, turns_of
from leaklens.items.inventory.item_kinds import kind_key
from leaklens.items.inventory.merge import FOUND, summed
from leaklens.items.inventory.owners import owners_of
from leaklens.items.inventory.rules import Item, Rules
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.labels import label_fault

Find = Callable[[Sequence[str]], Iterable[list[Item]]]
"""Gives the items of each text."""

# Longer than any rule looks back, so that no document changes what is found in the next.
_BETWEEN = f"\n{'~' * 80}\n"
_CHARACTERS_AT_ONCE, _OVERLAP = 2**22, 2**14
_ROWS_IN_PYTHON = 100_000
_LONGEST_NAME, _LONGEST_CELL = 60, 250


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
        documents = batch.documents()
        found = list(find([one.text for one in documents]))
        if not batch.reading.is_one_text:
            _add_named_by_fields(batch, documents, found, find)
        if batch.reading.text_field != ALL_FIELDS and any(find([batch.unread_text()])):
            fields = [(name, "\n".join(own)) for one in batch.unread() for name, own in one.items()]
            held = zip(fields, find([f"{name}: {text}" for name, text in fields]), strict=True)
            unread.update(without_controls(name[:_LONGEST_NAME]) for (name, _), own in held if own)
        for document, items in zip(documents, found, strict=True):
            if items:
                turns = turns_of(batch.record(document.line), batch.reading)
                counts.add(document.text, items, owners_of(items, document.text, turns))
    return counts.frame(), shard.notes | {"unread_items": dict(unread)}


def _add_named_by_fields(
    batch: Batch, documents: Sequence[Document], found: list[list[Item]], find: Find
) -> None:
    """Add the items that only their field's name gives away.

    A document lacks its fields' names, and `phone` or `api_key` may be all that tells an item.
    """
    cells = [
        (number, f"{name}: ", str(value))
        for number, document in enumerate(documents)
        for name, value in batch.record(document.line).items()
        if isinstance(value, str | int) and len(str(value)) <= _LONGEST_CELL
    ]
    named = find([label + value for _, label, value in cells])
    for (number, label, value), items in zip(cells, named, strict=True):
        at = documents[number].text.find(value) if items else -1
        for start, end, kind in items if at >= 0 else ():
            item = Item(start - len(label) + at, end - len(label) + at, kind)
            is_new = not any(it.start < item.end and item.start < it.end for it in found[number])
            if is_new and start >= len(label):
                found[number] = sorted([*found[number], item])


class _Counts:
    def __init__(self, region: str | None, earlier: pl.DataFrame | None) -> None:
        self._region = region
        self._frame = pl.Schema(FOUND.columns).to_frame() if earlier is None else earlier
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
