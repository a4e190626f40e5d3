"""A task's pairs from a file or folder, whose format is told by its content."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.errors import InputError
from leaklens.kinds import Kind
from leaklens.pairs.lama import find_lama, read_lama, read_lama_zip
from leaklens.pairs.selection import select_pairs
from leaklens.pairs.table import read_parquet_table, read_text_table


def load_pairs(
    path: Path,
    kind: Kind,
    *,
    sample: int | None = None,
    seed: int = 0,
    exclude_domains: Sequence[str] = (),
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The notes hold `source`, `available`, `pairs` and, under `dropped`, a count for each rule."""
    found, notes = _read(path, kind)
    return select_pairs(
        found, notes, str(path), kind, sample=sample, seed=seed, exclude_domains=exclude_domains
    )


def _read(path: Path, kind: Kind) -> tuple[pl.DataFrame, dict[str, Any]]:
    if path.is_dir():
        if lama := find_lama(path):
            return read_lama(lama)
        raise InputError(f"{path} is no LAMA folder.")
    data = path.read_bytes()
    if data.startswith(b"PK"):
        return read_lama_zip(path)
    if data.startswith(b"PAR1"):
        return read_parquet_table(path, kind)
    return read_text_table(data, str(path), kind)
