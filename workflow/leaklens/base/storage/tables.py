"""Parquet tables with a declared schema and a format version, and CSV for spreadsheets."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.errors import InputError
from leaklens.base.storage.files import replacing

_METADATA_KEY = "leaklens"
_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
_FORMULA_GUARD = _FORMULA_START.replace("^", "^'")
# A model called 007 or a relation called 1e5 stays that text.
_TEXT_COLUMNS = (
    *("task", "calibrated_on", "prompt", "limit", "failed_limits", "unchecked_tasks"),
    *("subject", "object", "relation", "shard", "subset", "person", "text", "pieces", "answer"),
    *("model", "other_model", "other", "original", "series"),
    *("sha256", "commit", "revision", "path"),
)


@dataclass(frozen=True)
class Table:
    """One kind of stored table. A file holds at least `columns`, first and with these types."""

    name: str
    columns: Mapping[str, pl.DataType | type[pl.DataType]]
    format_version: int = 1

    def write(
        self,
        frame: pl.DataFrame,
        path: Path,
        *,
        private: bool = False,
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        """Write a frame atomically. `notes` are JSON values about all of it, kept in its footer."""
        declared = [pl.col(name).cast(dtype) for name, dtype in self.columns.items()]
        others = [pl.nth(i) for i, name in enumerate(frame.columns) if name not in self.columns]
        footer = {"table": self.name, "format_version": self.format_version, "notes": notes or {}}
        with replacing(path, private=private) as partial, partial.open("wb") as file:
            # One chunk, so that equal frames give equal bytes however they were computed.
            frame.select(*declared, *others).rechunk().write_parquet(
                file, metadata={_METADATA_KEY: json.dumps(footer, sort_keys=True)}
            )

    def read(self, path: Path, columns: list[str] | None = None) -> pl.DataFrame:
        """Read a file, after checking that it holds this table in a version that is known."""
        self.notes(path)
        return pl.read_parquet(path, columns=columns, glob=False, hive_partitioning=False)

    def notes(self, path: Path) -> dict[str, Any]:
        """Read a file's notes, and refuse a damaged file, another table or a later version."""
        try:
            with path.open("rb") as file:
                footer = json.loads(pl.read_parquet_metadata(file)[_METADATA_KEY])
        except (KeyError, pl.exceptions.PolarsError) as error:
            raise InputError(
                f"{path} is damaged or not a leaklens table. Delete it and run again."
            ) from error
        if footer["table"] != self.name:
            raise InputError(f"{path} holds {footer['table']}, not {self.name}.")
        if footer["format_version"] > self.format_version:
            raise InputError(
                f"{path} has format version {footer['format_version']}, and this leaklens reads "
                f"up to {self.format_version}. Upgrade leaklens."
            )
        return dict(footer["notes"])


def csv_text(frame: pl.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula has an apostrophe before it."""
    return frame.with_columns(pl.col(pl.String).str.replace(_FORMULA_START, "'${1}")).write_csv()


def write_csv(frame: pl.DataFrame, path: Path, *, private: bool = False) -> None:
    """Write a frame as `csv_text`, atomically."""
    with replacing(path, private=private) as partial:
        partial.write_bytes(csv_text(frame).encode())


def read_csv(file: Path | bytes) -> pl.DataFrame:
    """Read what `write_csv` wrote, with its numbers and truth values as such."""
    frame = pl.read_csv(file.read_bytes() if isinstance(file, Path) else file, infer_schema=False)
    return pl.DataFrame([_typed(column) for column in frame.get_columns()])


def _typed(column: pl.Series) -> pl.Series:
    if column.name not in _TEXT_COLUMNS:
        for dtype in (pl.Int64, pl.Float64):
            numbers = column.cast(dtype, strict=False)
            if numbers.null_count() == column.null_count():
                return numbers
        if column.drop_nulls().is_in(["true", "false"]).all():
            return column == "true"
    return column.str.replace(_FORMULA_GUARD, "${1}")
