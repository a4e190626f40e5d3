"""Rows without an estimate leave the tables, and each reason is given once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

from leaklens.studies.statistics import ESTIMATED, NOT_ESTIMABLE, TermGap
from leaklens.verdict import listed, named

_ESTIMATES = ("estimate", "odds_ratio", "auc")
_WHERE = {
    "task": ("task",),
    "kind": ("kind",),
    "prompt": ("prompt",),
    "model": ("model", "other_model", "series"),
    "term": ("term",),
}


class Gap(NamedTuple):
    """A row without an estimate."""

    reason: str
    table: str
    row: Mapping[str, Any]


def without_gaps(table: pl.DataFrame, title: str) -> tuple[pl.DataFrame, list[Gap]]:
    """Take the rows without an estimate out of a table, and return both.

    A row that has a number but no interval stays, and so does its `status`.
    """
    estimate = next((name for name in _ESTIMATES if name in table.columns), None)
    if estimate is None or "status" not in table.columns:
        return table, []
    status = pl.col("status").cast(pl.String).fill_null("")
    is_gap = status.str.starts_with(NOT_ESTIMABLE) & pl.col(estimate).is_null()
    gaps = [
        Gap(row["status"].removeprefix(NOT_ESTIMABLE), title, row)
        for row in table.filter(is_gap).iter_rows(named=True)
    ]
    kept = table.filter(~is_gap)
    return kept.drop("status") if set(kept["status"]) <= {ESTIMATED} else kept, gaps


def reasons(gaps: Iterable[Gap]) -> Iterator[tuple[dict[str, str], str]]:
    """Give a sentence for each task, prompt and reason, after the choices under which it shows."""
    grouped = defaultdict(list)
    for gap in gaps:
        grouped[gap.row.get("task"), gap.row.get("prompt"), gap.reason].append(gap)
    for (task, prompt, reason), own in grouped.items():
        where = []
        for noun, columns in _WHERE.items():
            names = dict.fromkeys(
                filter(None, (gap.row.get(key) for gap in own for key in columns))
            )
            if names and (noun != "term" or reason in set(TermGap)):
                where.append(f"{noun}{'s' if len(names) > 1 else ''} {named(names)}")
        tables = listed(dict.fromkeys(f"`{gap.table}`" for gap in own))
        scope = {key: name for key, name in (("task", task), ("prompt", prompt)) if name}
        yield scope, f"Not estimable, so left out of {tables}: {reason} ({'; '.join(where)})."
