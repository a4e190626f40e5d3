"""A table of pairs in CSV, TSV, JSON, Parquet or a workbook."""

import csv
import io
import logging
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from leaklens import limits
from leaklens.config.problems import suggest
from leaklens.config.table import Columns, TableReading
from leaklens.encoding import decode_text
from leaklens.errors import InputError
from leaklens.kinds import KINDS, Kind
from leaklens.pairs.columns import ALIASES, carried_name, column_key, expected_header, find_roles
from leaklens.pairs.labels import check_labels, check_pair_count, name_places, trim
from leaklens.pairs.records import cell_text, is_json, json_records
from leaklens.pairs.workbook import Cell, read_sheets
from leaklens.text import PLACEHOLDER, without_surrogates

log = logging.getLogger(__name__)

SEPARATORS = (",", "\t", ";", "|")
LINES_ABOVE_HEADER = 100
MAX_COLUMNS = 10_000
_LONGEST_CELL = 2**27
# A spreadsheet keeps 007 or +44 20 ... as text by wrapping it: ="007"
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
_BY_DEFAULT = TableReading()


class _Cells(NamedTuple):
    header: list[str]
    columns: list[pl.Series]
    places: list[int]
    unit: str


def read_text_table(
    data: bytes, source: str, kind: Kind, reading: TableReading = _BY_DEFAULT
) -> tuple[pl.DataFrame, dict[str, Any]]:
    text = decode_text(data, source, reading.encoding)
    # Counting lines is instant, while parsing that many would take minutes and gigabytes.
    if max(text.count("\n"), text.count("\r")) > limits.MAX_PAIRS + LINES_ABOVE_HEADER + 1:
        raise InputError(
            f"{source} has more than {limits.MAX_PAIRS:,} lines, the limit for one task. "
            "Split it into several tasks."
        )
    if is_json(text):
        return _pairs(_json_cells(text, source), source, kind, reading.columns)
    return _pairs(
        _separated_cells(text, source, kind, reading.columns), source, kind, reading.columns
    )


def read_parquet_table(
    path: Path, kind: Kind, reading: TableReading = _BY_DEFAULT
) -> tuple[pl.DataFrame, dict[str, Any]]:
    try:
        with pq.ParquetFile(path) as file:
            check_pair_count(file.metadata.num_rows, str(path))
            table = file.read()
        table.validate(full=True)
        columns = [pl.Series(column) for column in table.columns]
        header = table.column_names
    except (pa.ArrowException, pl.exceptions.PolarsError, OSError, ValueError):
        raise InputError(f"{path} is a damaged or cut-off Parquet file. Write it again.") from None
    cells = _Cells(header, columns, list(range(1, len(table) + 1)), "row")
    return _pairs(cells, str(path), kind, reading.columns)


def read_workbook_table(
    path: Path, kind: Kind, reading: TableReading
) -> tuple[pl.DataFrame, dict[str, Any]]:
    sheets = read_sheets(path)
    if reading.sheet is not None:
        if reading.sheet not in sheets:
            raise InputError(
                f"{path} has no sheet `{reading.sheet}`. {suggest(reading.sheet, sheets)}"
            )
        sheets = {reading.sheet: sheets[reading.sheet]}
    tops = {
        name: [[trim(cell.shown) for cell in row] for _, row in rows[: LINES_ABOVE_HEADER + 1]]
        for name, rows in sheets.items()
    }
    headers = [
        (name, above, roles)
        for name, top in tops.items()
        for above, row in enumerate(top)
        if (roles := find_roles(row, kind, reading.columns))
    ]
    if not headers:
        raise _no_header(str(path), kind, reading.columns, list(chain(*tops.values())))
    if len(names := dict.fromkeys(name for name, _, _ in headers)) > 1:
        raise InputError(
            f"{path} has the columns in several sheets: {', '.join(names)}. Choose one with the "
            "task's `sheet`, and give each other one a task of its own."
        )
    name, above, roles = headers[0]
    source, header = f"{path} (sheet {name})", tops[name][above]
    rows = [
        (number, row)
        for number, row in sheets[name][above + 1 :]
        if _differs([cell.shown for cell in row], header)
    ]
    _check_width(width := max([len(header), *(len(row) for _, row in rows)]), source)
    table = [[*row, *[Cell("")] * (width - len(row))] for _, row in rows]
    places, at = [number for number, _ in rows], roles["object"]
    if rounded := [n for n, row in zip(places, table, strict=True) if row[at].is_rounded]:
        raise InputError(
            f"{source}, {name_places(rounded, 'row')}: the object is stored as a number, and a "
            "spreadsheet keeps only 15 digits of one. Format the column as text and fill it again."
        )
    # Whichever way round a sheet shows day and month, the cell knows its day.
    is_day = [kind.name == "date" and position == at for position in range(width)]
    columns = [
        pl.Series([(is_day[i] and row[i].day) or row[i].shown for row in table], dtype=pl.String)
        for i in range(width)
    ]
    cells = _Cells([*header, *[""] * (width - len(header))], columns, places, "row")
    return _pairs(cells, source, kind, reading.columns)


def _json_cells(text: str, source: str) -> _Cells:
    header: dict[str, str] = {}
    rows, lines = [], []
    for line, record in json_records(text, source):
        keys = [column_key(name) or name for name in record]
        if len(set(keys)) < len(keys):
            keys = [k if keys.index(k) == i else f"{k}#{i}" for i, k in enumerate(keys)]
        for key, name in zip(keys, record, strict=True):
            header.setdefault(key, without_surrogates(name))
        rows.append(dict(zip(keys, record.values(), strict=True)))
        lines.append(line)
        check_pair_count(len(rows), source)
        _check_width(len(header), source)
    columns = []
    for key in header:
        values = [row.get(key) for row in rows]
        texts = pl.Series(
            [without_surrogates(cell_text(value)) for value in values], dtype=pl.String
        )
        # The mark lets `_labels` refuse a list of objects, which as text would never be found.
        nested = any(isinstance(value, list | dict) for value in values)
        columns.append(texts.alias("nested" if nested else ""))
    return _Cells(list(header.values()), columns, lines, "line")


def _separated_cells(text: str, source: str, kind: Kind, chosen: Columns | None) -> _Cells:
    csv.field_size_limit(_LONGEST_CELL)
    top = [line.lstrip("\ufeff") for line in islice(_lines(text), LINES_ABOVE_HEADER + 1)]
    headers = list(_possible_headers(top))
    found = next((one for one in headers if find_roles(one[2], kind, chosen)), None)
    if found is None:
        raise _no_header(source, kind, chosen, [cells for _, _, cells in headers])
    above, separator, _ = found
    try:
        rows = list(_rows(text, above, separator, source, quoted=True))
    except _BadQuotes as error:
        # Tab-separated files are often written with no quoting: a quote is then a plain character.
        if separator != "\t" or '"' in top[above]:
            raise InputError(
                f"{source}, line {error.line}: a quote is left open or stands inside a quoted "
                'cell. Put the cell in quotes and double the quotes inside it: "a ""b"" c".'
            ) from None
        rows = list(_rows(text, above, separator, source, quoted=False))
    header = [trim(name) for name in rows[0][1]]
    _check_width(len(header), source)
    width = max(position for position, name in enumerate(header) if name) + 1
    rows = [
        (line, row) for line, row in rows[1:] if trim(row[0]) != header[0] or _differs(row, header)
    ]
    if crowded := [line for line, row in rows if any(map(str.strip, row[width:]))]:
        raise InputError(
            f"{source}, {name_places(crowded, 'line')}: more cells than the header has names. "
            f"Put quotes around a label that holds {separator!r}, or name every column."
        )
    if short := [line for line, row in rows if len(row) < width]:
        log.warning(
            f"{source}, {name_places(short, 'line')}: fewer cells than the header has names. The "
            "last ones were taken as empty; check that the file is not cut off."
        )
    columns = [
        pl.Series(
            [row[position] if position < len(row) else "" for _, row in rows], dtype=pl.String
        )
        for position in range(width)
    ]
    return _Cells(header[:width], columns, [line for line, _ in rows], "line")


def _differs(row: Sequence[str], header: Sequence[str]) -> bool:
    """Files joined end to end repeat their header."""
    return [trim(cell) for cell in row] != header


def _lines(text: str) -> Iterator[str]:
    return io.StringIO(text, newline="")


def _possible_headers(top: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
    for above, line in enumerate(top):
        for separator in SEPARATORS:
            if separator in line:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                yield above, separator, [trim(cell) for cell in cells]


class _BadQuotes(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def _rows(
    text: str, above: int, separator: str, source: str, *, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    """The header and every row that is not empty, each with the line on which it starts."""
    reader = csv.reader(
        (line.lstrip("\ufeff") for line in islice(_lines(text), above, None)),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line, count = above + 1, 0
    try:
        for row in reader:
            if any(map(str.strip, row)) and row != ["```"]:
                check_pair_count(count, source)
                count += 1
                yield line, row
            line = above + reader.line_num + 1
    except csv.Error:
        raise _BadQuotes(line) from None


def _check_width(columns: int, source: str) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{source} has more than {MAX_COLUMNS:,} columns. Keep those you need.")


def _no_header(
    source: str, kind: Kind, chosen: Columns | None, rows: Sequence[Sequence[str]]
) -> InputError:
    """`rows` are those that might have been the header."""
    if chosen is not None:
        wanted = {column_key(name): name for name in chosen.model_dump(exclude_none=True).values()}
        # A row with one of the names is the header, so its cells may be shown.
        for row in rows:
            if wanted.keys() & (keys := {column_key(name) for name in row if name}):
                absent = next((name for key, name in wanted.items() if key not in keys), "")
                return InputError(
                    f"{source} has no column `{absent}`, which the task's `columns` names. "
                    f"{suggest(absent, filter(None, row))}"
                )
        return InputError(
            f"{source} has no header with `{chosen.subject}` and `{chosen.object}`, which the "
            f"task's `columns` names, in its first {LINES_ABOVE_HEADER} rows. Check the names."
        )
    suiting = (other for other in KINDS.values() if any(find_roles(row, other) for row in rows))
    if other := next(suiting, None):
        return InputError(
            f"{source} has a column `{other.name}`, and the task's kind is {kind.name}. "
            f"Set `kind: {other.name}`, or name the columns {expected_header(kind)}."
        )
    # What stands in place of a header may be a person's row, so it is not quoted.
    return InputError(
        f"{source} has no columns named {expected_header(kind)}. Give it such a header, with "
        "commas, tabs, semicolons or bars between the names, or name its own two in the task: "
        "`columns: {subject: ..., object: ...}`."
    )


def _pairs(
    cells: _Cells, source: str, kind: Kind, chosen: Columns | None
) -> tuple[pl.DataFrame, dict[str, Any]]:
    roles = find_roles(cells.header, kind, chosen)
    if roles is None:
        raise _no_header(source, kind, chosen, [cells.header])
    keys = [column_key(name) for name in cells.header]
    for role, position in roles.items():
        is_chosen_exactly = chosen is not None and getattr(chosen, role) in cells.header
        names = cells.header if is_chosen_exactly else keys
        if names.count(names[position]) > 1:
            raise InputError(f"{source} has two columns for the {role}. Rename or delete one.")

    filled = pl.repeat(False, len(cells.places), eager=True)
    for column in cells.columns:
        present = (
            column.str.strip_chars() != "" if column.dtype == pl.String else column.is_not_null()
        )
        filled |= present.fill_null(False)
    dropped = {}
    if (of_kind := _inventory_rows(cells, keys, kind, source)) is not None:
        dropped["other_kind"] = int((filled & ~of_kind).sum())
        filled &= of_kind
    elif chosen is not None:
        for role in ("object", "subject"):
            present = (
                pl.Series(_labels(cells.columns[roles[role]], role, source), dtype=pl.String) != ""
            )
            if empty := int((filled & ~present).sum()):
                dropped[f"empty_{role}"] = empty
            filled &= present
    places = pl.Series(cells.places, dtype=pl.Int64).filter(filled).to_list()
    columns = [column.filter(filled) for column in cells.columns]

    labels = {r: _labels(columns[at], r, source) for r, at in roles.items() if r not in ALIASES}
    if kind.personal:
        labels["object"] = [re.sub(r"^('|mailto:|tel:)", "", text) for text in labels["object"]]
    check_labels(
        labels["subject"],
        labels["object"],
        places,
        kind,
        source,
        cells.unit,
        need_owners=of_kind is None,
    )
    _check_templates(labels, places, source, cells.unit)

    frame = {
        role: pl.Series([t or None for t in texts], dtype=pl.String)
        for role, texts in labels.items()
    }
    frame["subject"] = frame["subject"].fill_null("")
    frame.setdefault("relation", pl.repeat(None, len(places), dtype=pl.String, eager=True))
    for role in (role for role in ALIASES if role in roles):
        aliases = columns[roles[role]]
        frame[role] = aliases.replace("", None) if aliases.dtype == pl.String else aliases
    if chosen is not None or of_kind is not None:
        # The other columns of a sheet of people are personal too, and nothing would mask them.
        return pl.DataFrame(frame), {"source": "table", "dropped": dropped}
    renamed = {}
    for position, (name, column) in enumerate(zip(cells.header, columns, strict=True)):
        if position in roles.values() or (not name and (column.cast(str) == "").all()):
            continue
        carried = carried_name(name, position, list(frame))
        frame[carried] = column.replace("", None) if column.dtype == pl.String else column
        if name and carried != name:
            renamed[name] = carried
    if renamed:
        log.warning(
            f"{source}: some columns have names that are taken, and are carried along as "
            f"{', '.join(renamed.values())}."
        )
    return pl.DataFrame(frame), {"source": "table", "dropped": {}}


def _inventory_rows(
    cells: _Cells, keys: Sequence[str], kind: Kind, source: str
) -> pl.Series | None:
    """In a table that `leaklens inventory` wrote, which rows are of the task's kind."""
    if not (kind.personal and {"kind", "object", "subject"} <= set(keys)):
        return None
    kinds = [name.lower() for name in _labels(cells.columns[keys.index("kind")], "kind", source)]
    if KINDS.keys().isdisjoint(kinds):
        return None  # The column means something else.
    if odd := [at for at, name in zip(cells.places, kinds, strict=True) if name not in KINDS]:
        raise InputError(
            f"{source}, {name_places(odd, cells.unit)}: the kind is none of {', '.join(KINDS)}. "
            "Correct it, or the row is in no task."
        )
    return pl.Series(kinds, dtype=pl.String) == kind.name


def _labels(column: pl.Series, role: str, source: str) -> list[str]:
    if column.dtype == pl.Datetime and (column.dt.truncate("1d") == column).all():
        column = column.dt.date()  # pandas stores a day as its midnight.
    textual = column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null, pl.Date)
    if column.name == "nested" or not (textual or column.dtype.is_integer()):
        raise InputError(
            f"{source}: the {role} column must hold text, one value a row, and not lists, times "
            "or fractions. Convert it."
        )
    texts = column.cast(pl.String).fill_null("").to_list()
    if role == "template":  # Its white space is part of the prompt.
        return [text if text.strip() else "" for text in texts]
    return [
        trim(wrapped[1] if (wrapped := _TEXT_FORMULA.fullmatch(text)) else text) for text in texts
    ]


def _check_templates(
    labels: dict[str, list[str]], places: Sequence[int], source: str, unit: str
) -> None:
    if not any(labels.get("template", ())):
        labels.pop("template", None)
        return
    templates = zip(labels["template"], places, strict=True)
    if bad := [place for template, place in templates if not PLACEHOLDER.search(template)]:
        raise InputError(
            f"{source}, {name_places(bad, unit)}: the template lacks {{subject}}. Write it as the "
            'text before the object, such as "{subject} was born in".'
        )
