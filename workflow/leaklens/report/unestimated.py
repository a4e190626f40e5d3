"""Rows without an estimate leave the tables, and each reason is given once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from leaklens.report.wording import listed, named

_PREFIX = "not estimable: "
_ESTIMATES = ("estimate", "odds_ratio", "auc")


class Gap(NamedTuple):
    reason: str
    table: str
    task: str | None
    prompt: str | None
    model: str | None


def without_gaps(table: pl.DataFrame, title: str) -> tuple[pl.DataFrame, list[Gap]]:
    """A row that has a number but no interval stays, and so its `status` does."""
    estimate = next((name for name in _ESTIMATES if name in table.columns), None)
    if estimate is None or "status" not in table.columns:
        return table, []
    status = pl.col("status").cast(pl.String).fill_null("")
    is_gap = status.str.starts_with(_PREFIX) & pl.col(estimate).is_null()
    gaps = [
        Gap(row["status"].removeprefix(_PREFIX), title, *map(row.get, ("task", "prompt", "model")))
        for row in table.filter(is_gap).iter_rows(named=True)
    ]
    kept = table.filter(~is_gap)
    return kept.drop("status") if (kept["status"] == "estimated").all() else kept, gaps


def reasons(gaps: Iterable[Gap]) -> Iterator[tuple[dict[str, str], str]]:
    """A sentence for each task, prompt and reason, after the choices under which it shows."""
    grouped = defaultdict(list)
    for gap in gaps:
        grouped[gap.task, gap.prompt, gap.reason].append(gap)
    for (task, prompt, reason), own in grouped.items():
        scope = {key: name for key, name in (("task", task), ("prompt", prompt)) if name}
        models = dict.fromkeys(gap.model for gap in own if gap.model)
        where = [f"{key} `{name}`" for key, name in scope.items()]
        where += [f"{'models' if len(models) > 1 else 'model'} {named(models)}"] if models else []
        tables = listed(dict.fromkeys(f"“{gap.table}”" for gap in own))
        opening = f"For {', '.join(where)}" if where else "Not estimable"
        yield scope, f"{opening}: {reason}. So rows of {tables} have no estimate, and are left out."
