"""How a stored file differs from one that was made again. No text of either is quoted."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage import read_csv

_TOLERANCE = 1e-6  # Another processor, or another build of a library, may round otherwise.


def differences_in(stored: Path, again: Path, *, exactly: bool) -> Iterator[str]:
    """Yield each difference. Without `exactly`, those of numbers and rulings that both files have."""
    if stored.read_bytes() == again.read_bytes():
        return
    if stored.suffix in (".csv", ".parquet"):
        yield from _in_tables(_table(stored), _table(again), exactly=exactly)
    elif stored.suffix == ".json":
        one, other = (json.loads(file.read_bytes()) for file in (stored, again))
        if not exactly:
            one, other = _rulings(one), _rulings(other)
        yield from _in_values(one, other, "")
    elif exactly:
        yield "its text differs"
    if stored.suffix == ".parquet" and exactly and _footer(stored) != _footer(again):
        yield "its notes differ"


def _table(file: Path) -> pl.DataFrame:
    return read_csv(file) if file.suffix == ".csv" else pl.read_parquet(file.read_bytes())


def _footer(file: Path) -> str | None:
    with file.open("rb") as opened:
        return pl.read_parquet_metadata(opened).get("leaklens")


def _in_tables(stored: pl.DataFrame, again: pl.DataFrame, *, exactly: bool) -> Iterator[str]:
    if len(stored) != len(again):
        yield f"it has {len(stored):,} rows, and should have {len(again):,}"
        return
    if exactly and stored.columns != again.columns:
        yield "it has other columns"
    for name in (name for name in again.columns if name in stored.columns):
        if exactly or again[name].dtype != pl.String or name in ("verdict", "outcome"):
            cells = enumerate(zip(stored[name].to_list(), again[name].to_list(), strict=True), 1)
            if row := next((row for row, both in cells if any(_in_values(*both, name))), None):
                yield f"`{name}` differs in row {row:,}"


def _in_values(one: Any, other: Any, place: str) -> Iterator[str]:
    if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
        for key in one:
            yield from _in_values(one[key], other[key], f"{place}.{key}".lstrip("."))
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        for number, both in enumerate(zip(one, other, strict=True)):
            yield from _in_values(*both, f"{place}[{number}]")
    elif one != other and not _is_rounding(one, other):
        yield f"`{place}` differs"


def _is_rounding(one: Any, other: Any) -> bool:
    if not (isinstance(one, float) and isinstance(other, float)):
        return False
    return math.isclose(one, other, rel_tol=_TOLERANCE) or (math.isnan(one) and math.isnan(other))


def _rulings(verdict: dict[str, Any]) -> dict[str, Any]:
    models = {name: {"verdict": model["verdict"]} for name, model in verdict["models"].items()}
    return {"gate": verdict["gate"], "models": models}
