"""The tasks that a table of people gives, told by the names of its columns."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base import InputError, decode_text, open_decompressed, read_head
from leaklens.items.inventory.item_kinds import ITEM_KINDS, kind_key
from leaklens.items.inventory.labels import kind_of_column
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.columns import column_key, contact_columns
from leaklens.items.pairs.labels import trim
from leaklens.items.pairs.load import MAX_TABLE_BYTES, load_pairs
from leaklens.items.pairs.records import is_json, json_records
from leaklens.items.pairs.selection import NoPairs
from leaklens.items.pairs.table import LINES_ABOVE_HEADER, SEPARATORS
from leaklens.items.pairs.workbook import read_sheets

_WHOSE_NAME = re.compile("(?:customer|member|patient|client|employee|student)(?:full)?(?:name)?")
_ASKED_KINDS = [kind for kind in ITEM_KINDS if kind != "name"]


def tasks_of_table(
    path: Path, stated: Sequence[str] = ()
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Return each task's `kind` and `columns` by its name, and the columns that are in no task.

    Each of `stated` is a `HEADER=KIND` of the user's. The kind `name` marks the people's names.
    """
    chosen = dict(map(_header_and_kind, stated))
    for header in _possible_headers(path):
        if {"kind", "object", "subject"} <= set(map(column_key, header)):
            return {kind: _task(kind) for kind in _ASKED_KINDS if _has_rows(path, kind)}, []
        subject = [name for name in header if chosen.get(column_key(name)) == "name"]
        # Any kind will do to learn which columns hold the name.
        named = contact_columns([*header, "email"], KINDS["email"])
        subject = subject or (named.names["subject"] if named else _called_a_name(header))
        if not subject:
            continue
        for key in sorted(chosen.keys() - set(map(column_key, header))):
            known = ", ".join(map(repr, filter(None, header)))
            raise InputError(f"--column: {path} has no column like `{key}`. It has {known}.")
        others = [name for name in header if name and name not in subject]
        kinds = {name: chosen.get(column_key(name)) or kind_of_column(name) for name in others}
        whose = subject if subject[1:] else subject[0]
        tasks: dict[str, dict[str, Any]] = {
            kind: _task(kind) | {"columns": {"subject": whose, "object": own}}
            for kind in ITEM_KINDS
            if (own := [name for name in others if kinds[name] == kind])
        }
        if tasks:
            return tasks, [name for name in others if kinds[name] is None]
    raise InputError(
        f"{path} has no header with `name`, or `first name` and `last name`, beside a column such as "
        "`email`, `phone`, `born` or `api key`. Say what its columns hold, as in "
        "--column Holder=name --column Contact=email."
    )


def _header_and_kind(stated: str) -> tuple[str, str]:
    header, _, kind = stated.rpartition("=")
    if not header.strip() or (kind := kind.strip().lower()) not in (*ITEM_KINDS, "none"):
        raise InputError(
            f"--column {stated}: write HEADER=KIND, with one of {', '.join(ITEM_KINDS)} or none."
        )
    return column_key(header), kind


def _called_a_name(header: Sequence[str]) -> list[str]:
    return [name for name in header if _WHOSE_NAME.fullmatch(column_key(name))][:1]


def _task(kind: str) -> dict[str, Any]:
    return {"kind": kind, "personal": True} if kind == "fact" else {"kind": kind}


def _has_rows(path: Path, kind: str) -> bool:
    try:
        load_pairs(path, KINDS[kind_key(kind, None)])
    except InputError as error:
        return not isinstance(error, NoPairs)  # Any other fault is the task's to report.
    return True


def _possible_headers(path: Path) -> Iterator[list[str]]:
    head = read_head(path)
    if head.startswith(b"PAR1"):
        with path.open("rb") as file:
            yield list(pl.read_parquet_schema(file))
    elif head.startswith(b"PK"):
        for rows in read_sheets(path).values():
            yield from ([trim(cell.shown) for cell in row] for _, row in rows[:LINES_ABOVE_HEADER])
    else:
        with open_decompressed(path) as stream:
            text = decode_text(stream.read(MAX_TABLE_BYTES), str(path), None)
        if is_json(text):
            yield list({name: None for _, one in json_records(text, str(path)) for name in one})
            return
        for line in islice(text.splitlines(), LINES_ABOVE_HEADER):
            for separator in (mark for mark in SEPARATORS if mark in line[:100_000]):
                yield list(map(trim, next(csv.reader([line[:100_000]], delimiter=separator))))
