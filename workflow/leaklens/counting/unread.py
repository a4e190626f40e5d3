"""A task's items in the fields that are not read. A trainer may have read them, and no count has."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.text import without_controls, without_surrogates
from leaklens.corpus import ALL_FIELDS, SUBSET_KEY, Batch, Reading, Shard, unread_strings
from leaklens.counting.finder import Finder
from leaklens.items.kinds import Matching

_LONGEST_NAME = 60
# Of shards whose stored scans did not search the unread fields: about 256 MB in all.
_MOST_BATCHES_LATER = 64


class UnreadSearch:
    """Finds items in unread fields: a personal object, or a public one near its subject."""

    def __init__(
        self,
        pairs: pl.DataFrame,
        matching: Matching,
        max_distance: int = 200,
        may_hold: Callable[[str], bool] | None = None,
    ) -> None:
        """`may_hold` is a quicker test, which may say yes to a text without an item."""
        self._pairs, self._matching, self._max_distance = pairs, matching, max_distance
        self._may_hold = may_hold or (lambda text: bool(self._finder.objects(text)))

    def fields(self, batch: Batch) -> dict[str, int]:
        """For each field with an item, the number of such records."""
        if not ((text := batch.unread_text()) and self._may_hold(without_surrogates(text))):
            return {}
        return Counter(
            without_controls(name[:_LONGEST_NAME])
            for record in batch.unread()
            for name, strings in record.items()
            if self._holds(without_surrogates("\n".join(strings)))
        )

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self._pairs, self._matching)

    def _holds(self, text: str) -> bool:
        rows = self._finder.object_rows(text)
        if not rows or self._matching.kind.personal:
            return bool(rows)
        present = self._finder.mentions(text)
        return any(
            abs(subject.start - place.start) <= self._max_distance
            for row, places in rows.items()
            for subject in present.get(self._finder.labels.pairs[row][0], ())
            for place in places
        )


def unread_notes(
    scans: Sequence[Mapping[str, Any]],
    shards: Sequence[Path],
    reading: Reading,
    search: UnreadSearch,
) -> dict[str, Any]:
    """Sum the items in unread fields over the scans' notes.

    The scans of an earlier release have no such notes, so their shards are searched now.
    """
    fields, unsearched, batches_left = Counter[str](), 0, _MOST_BATCHES_LATER
    for notes, path in zip(scans, shards, strict=True):
        if "unread_fields" in notes:
            fields.update(notes["unread_fields"])
        elif not path.exists():
            unsearched += 1
        elif _has_unread_text(shard := Shard(path, reading)):
            batches = shard.batches(all_fields=True)
            for batch in islice(batches, batches_left):
                fields.update(search.fields(batch))
                batches_left -= 1
            unsearched += not batches_left
    return {"unread_fields": dict(fields.most_common()), "unsearched_shards": unsearched}


def unread_warnings(notes: Mapping[str, Any]) -> list[str]:
    """Put the notes of `unread_notes` into words."""
    warnings = []
    if fields := notes["unread_fields"]:
        listed = ", ".join(f"`{name}` ({count:,})" for name, count in fields.items())
        warnings.append(
            f"Fields that are not read hold this task's items, in this many records: {listed}. "
            "They are missing from every count and prompt. If the trainer read them, name them in "
            f'the corpus\'s `text_field`, or set it to "{ALL_FIELDS}".'
        )
    if shards := notes["unsearched_shards"]:
        warnings.append(
            f"The unread fields of {shards:,} shards were not searched for this task's items, as an "
            "earlier release scanned them. To have them searched, run with `--forcerun scan`."
        )
    return warnings


def _has_unread_text(shard: Shard) -> bool:
    """Whether the first records have unread text, other than the name of a Pile subset."""
    return any(
        strings and (strings[0] != SUBSET_KEY or strings[2:])
        for record in shard.first_records
        for strings in unread_strings(record, shard.reading).values()
    )
