"""A frame as the cells of a table that people read."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from leaklens.report.wording import heading, number
from leaklens.verdict import percent

_SHARE = re.compile(r"(^|_)(accuracy|share|rate|probability|tpr|fpr)($|_)")
_NOT_A_SHARE = re.compile(r"log_|slope|per_|brier|learning_rate")
_PLAIN_INTEGERS = ("pair_id", "sequence_id", "line")
_NOTHING = "–"
_LONGEST_NAME = 30


class Column(NamedTuple):
    """A column's heading, and how its cells are set."""

    heading: str
    style: str
    """`number`, `code`, `name`, `choice` (a task or prompt), or `text` of several lines."""


class Grid(NamedTuple):
    """A table of text."""

    columns: list[Column]
    rows: list[list[str]]


def grid(
    frame: pl.DataFrame, headings: Mapping[str, str] | None = None, shares: Sequence[str] = ()
) -> Grid:
    """Write a frame's values as text.

    `headings` chooses and names the columns. Those without any value are left out. A `low` and a
    `high` column become one interval, in the units of the column before them.
    """
    names = [name for name in headings or frame.columns if name in frame.columns]
    columns, cells, is_share = [], [], False
    for name in names:
        values = frame[name]
        if name == "corpus_note" or _other_end(name, "high", "low") in frame.columns:
            continue
        if (upper := _other_end(name, "low", "high")) in frame.columns:
            title = "95% interval"
            ends = zip(values, frame[upper], strict=True)
            texts = [_interval(low, high, is_share) for low, high in ends]
        else:
            title = heading(name)
            is_share = name in shares or bool(_SHARE.search(name) and not _NOT_A_SHARE.search(name))
            texts = [_cell(name, value, is_share) for value in values]
        if values.null_count() < len(values):
            columns.append(Column((headings or {}).get(name) or title, _style(values)))
            cells.append(texts)
    return Grid(columns, [list(row) for row in zip(*cells, strict=True)])


def _other_end(name: str, end: str, other: str) -> str:
    is_end = name == end or name.endswith(f"_{end}")
    return name.removesuffix(end) + other if is_end else ""


def _interval(low: float | None, high: float | None, is_share: bool) -> str:
    if low is None or high is None:
        return _NOTHING
    return f"{_cell('', low, is_share)} to {_cell('', high, is_share)}"


def _cell(name: str, value: Any, is_share: bool) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return _NOTHING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if name == "subset" and value == "without_answer_in_prompt":
        return "not in prompt"
    if name == "message":
        return re.sub("`([^`]+)`", r"“\1”", value)
    if isinstance(value, str) or name in _PLAIN_INTEGERS:
        return str(value)
    if is_share:
        return percent(value)
    return f"{value:,}" if isinstance(value, int) else number(value)


def _style(values: pl.Series) -> str:
    if values.name in ("task", "prompt"):
        return "choice"
    if values.dtype.is_numeric():
        return "number"
    if values.name.endswith(("sha256", "commit", "path", "file")):
        return "code"
    longest = values.cast(pl.String).str.len_chars().max()
    return "text" if isinstance(longest, int) and longest > _LONGEST_NAME else "name"
