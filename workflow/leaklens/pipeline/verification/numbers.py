"""Which numbers differ between two versions of a table. Labels and generations are never shown."""

import csv
from collections import Counter
from pathlib import Path

import polars as pl

from leaklens.pipeline.verification.changes import changed_values

_ROW_NAMES = ("task", "model", "prompt", "relation", "shard", "sample", "context_tokens", "score")
_ROW_IDS = ("pair_id", "sequence_id", "document_id", "context_tokens")
_NOT_SHOWN = ("subject", "object")
LOG_PROBABILITY_TOLERANCE = 0.01  # Rounding alone moves those of pythia-14m by 0.0025.


def moved_numbers(first: Path, second: Path) -> list[str]:
    """Describe the differences: cell by cell for a CSV file, and by column for Parquet."""
    if missing := [str(path) for path in (first, second) if not path.is_file()]:
        return [f"differs, and {missing[0]} is not here to compare"]
    if first.suffix == ".parquet":
        return _moved_columns(*(pl.read_parquet(path.read_bytes()) for path in (first, second)))
    if first.suffix != ".csv":
        return []  # Markdown and LaTeX repeat a CSV.
    return [
        f"{key}: {'a row' if isinstance(a, dict) else a or '(empty)'} -> "
        f"{'a row' if isinstance(b, dict) else b or '(empty)'}"
        for key, a, b in changed_values(_named_rows(first), _named_rows(second))
        if not _same_but_for_rounding(key, a, b)
    ]


def _named_rows(path: Path) -> dict[str, dict[str, str]]:
    rows, seen = {}, Counter[str]()
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            name = " ".join(row.pop(column) for column in _ROW_NAMES if column in row)
            seen[name] += 1
            place = f"{name} row {seen[name]}".strip() if seen[name] > 1 or not name else name
            rows[place] = {key: value for key, value in row.items() if key not in _NOT_SHOWN}
    return rows


def _same_but_for_rounding(key: str, first: object, second: object) -> bool:
    try:
        gap = abs(float(str(first)) - float(str(second)))
    except ValueError:
        return False
    return gap <= (LOG_PROBABILITY_TOLERANCE if "log_probability" in key else 0)


def _moved_columns(first: pl.DataFrame, second: pl.DataFrame) -> list[str]:
    ids = [name for name in _ROW_IDS if name in first.columns]
    both = first.join(second, on=ids, suffix=" B")
    lines = [f"column {name} only in A" for name in first.columns if name not in second.columns]
    lines += [f"column {name} only in B" for name in second.columns if name not in first.columns]
    if not len(first) == len(second) == len(both):
        lines.append(f"{len(first):,} -> {len(second):,} rows, {len(both):,} of them in both")
    for name in first.columns:
        if name in ids or first.schema[name] != second.schema.get(name):
            continue
        one, other = both[name], both[f"{name} B"]
        moved = one.ne_missing(other)
        if "log_probability" in name:
            moved &= ((one - other).abs() > LOG_PROBABILITY_TOLERANCE).fill_null(value=True)
        if moved.any():
            summable = one.dtype.is_numeric() or one.dtype == pl.Boolean
            totals = f", total {one.sum():,.10g} -> {other.sum():,.10g}" if summable else ""
            lines.append(f"{name} differs in {moved.sum():,} of {len(both):,} rows{totals}")
    return lines
