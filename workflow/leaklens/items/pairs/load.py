"""A task's pairs from a file or folder, whose format is told by its content."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base import InputError, open_decompressed, read_at_most, read_head
from leaklens.corpus import is_mail_file
from leaklens.items.kinds.catalogue import Kind
from leaklens.items.pairs.bear import BEAR_INDEX, read_bear
from leaklens.items.pairs.lama import find_lama, read_lama, read_lama_zip
from leaklens.items.pairs.mail import read_mail
from leaklens.items.pairs.pickles import NAMES, SELECTION, read_paper_list
from leaklens.items.pairs.selection import select_pairs
from leaklens.items.pairs.table import read_parquet_table, read_text_table, read_workbook_table
from leaklens.items.pairs.table_settings import TableReading
from leaklens.items.pairs.workbook import is_workbook

MAX_TABLE_BYTES = 2 * 2**30


def load_pairs(
    path: Path,
    kind: Kind,
    *,
    sample: int | None = None,
    seed: int = 0,
    exclude_domains: Sequence[str] = (),
    table: TableReading | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Read a task's pairs, and return them with notes.

    The notes hold `source`, `available`, `pairs` and, under `dropped`, a count for each rule.
    """
    table = table or TableReading()
    found, notes = _read(path, kind, table)
    if notes["source"] != "table" and (
        keys := table.model_dump(exclude_none=True, exclude={"whole_rows"})
    ):
        raise InputError(f"{path} is no table, so remove the task's `{next(iter(keys))}`.")
    return select_pairs(
        found, notes, str(path), kind, sample=sample, seed=seed, exclude_domains=exclude_domains
    )


def _read(path: Path, kind: Kind, table: TableReading) -> tuple[pl.DataFrame, dict[str, Any]]:
    if path.is_dir():
        if lama := find_lama(path):
            _need_facts(path, kind)
            return read_lama(lama)
        if (path / BEAR_INDEX).is_file():
            _need_facts(path, kind, "BEAR")
            return read_bear(path)
        if (path / NAMES).exists() or (path / SELECTION).exists():
            return read_paper_list(path, kind)
        return read_mail(path, kind)
    if path.name in (NAMES, SELECTION):
        raise InputError(f"{path} is half of the paper's list. Name the folder that holds both.")
    head = read_head(path)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        if is_workbook(path):
            return read_workbook_table(path, kind, table)
        found = read_lama_zip(path)
        _need_facts(path, kind)
        return found
    if head.startswith(b"PAR1"):
        return read_parquet_table(path, kind, table)
    if is_mail_file(path):
        return read_mail(path, kind)
    with open_decompressed(path) as stream:
        too_large = path.stat().st_size > MAX_TABLE_BYTES
        data = None if too_large else read_at_most(stream, MAX_TABLE_BYTES)
    if data is None:
        raise InputError(
            f"{path} is larger than the limit of {MAX_TABLE_BYTES // 2**30} GiB for a table in "
            "text. Keep only the columns that you need, or use Parquet."
        )
    return read_text_table(data, str(path), kind, table)


def _need_facts(path: Path, kind: Kind, source: str = "LAMA") -> None:
    if kind.name != "fact":
        raise InputError(f"{path} holds {source}'s facts. Set the task's `kind: fact`.")
