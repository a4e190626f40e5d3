"""A table of pairs in CSV, TSV, JSON, Parquet or a workbook."""

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from leaklens.base import InputError, decode_text, limits, suggest
from leaklens.base.text import HANGUL, PLACEHOLDER, ends_without_spaces, without_surrogates
from leaklens.items.kinds.catalogue import KINDS, Kind
from leaklens.items.pairs.cells import holds_digits, is_rounded, objects_in, without_decimals
from leaklens.items.pairs.columns import (
    ALIASES,
    carried_name,
    column_key,
    contact_columns,
    expected_header,
    find_roles,
)
from leaklens.items.pairs.labels import check_labels, check_pair_count, name_places, trim
from leaklens.items.pairs.records import cell_text, is_json, json_records
from leaklens.items.pairs.table_settings import Columns, TableReading
from leaklens.items.pairs.workbook import Cell, read_sheets

log = logging.getLogger(__name__)

SEPARATORS = (",", "\t", ";", "|")
LINES_ABOVE_HEADER = 100
MAX_COLUMNS = 10_000
_LONGEST_CELL = 2**27
# A spreadsheet keeps 007 or +44 20 ... as text by wrapping it: ="007"
_TEXT_FORMULA = re.compile(r'="([^"]*)"')
_KOREAN = re.compile(f"[{HANGUL}]+")
_BY_DEFAULT = TableReading()


class _Cells(NamedTuple):
    header: list[str]
    columns: list[pl.Series]
    places: list[int]
    unit: str


def read_text_table(
    data: bytes, source: str, kind: Kind, reading: TableReading = _BY_DEFAULT
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Read the pairs of a table in CSV, TSV or JSON, with notes on what was dropped."""
    text = decode_text(data, source, reading.encoding)
    # Counting lines is instant, while parsing that many would take minutes and gigabytes.
    if max(text.count("\n"), text.count("\r")) > limits.MAX_PAIRS + LINES_ABOVE_HEADER + 1:
        raise InputError(
            f"{source} has more than {limits.MAX_PAIRS:,} lines, the limit for one task. "
            "Split it into several tasks."
        )
    if is_json(text):
        return _pairs(_json_cells(text, source), source, kind, reading)
    return _pairs(_separated_cells(text, source, kind, reading.columns), source, kind, reading)


def read_parquet_table(
    path: Path, kind: Kind, reading: TableReading = _BY_DEFAULT
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Read the pairs of a Parquet table, with notes on what was dropped."""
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
    return _pairs(cells, str(path), kind, reading)


def read_workbook_table(
    path: Path, kind: Kind, reading: TableReading
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Read the pairs of the one sheet that has the columns, with notes on what was dropped."""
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
    headers = {
        name: found[0]
        for name, top in tops.items()
        if (found := _header([(n, "", row) for n, row in enumerate(top)], kind, reading.columns))
    }
    if not headers:
        raise _no_header(str(path), kind, reading.columns, list(chain(*tops.values())))
    if len(headers) > 1:
        raise InputError(
            f"{path} has the columns in several sheets: {', '.join(headers)}. Choose one with the "
            "task's `sheet`, and give each other one a task of its own."
        )
    ((name, above),) = headers.items()
    source, header = f"{path} (sheet {name})", tops[name][above]
    rows = [
        (number, row)
        for number, row in sheets[name][above + 1 :]
        if _differs([cell.shown for cell in row], header)
    ]
    _check_width(width := max([len(header), *(len(row) for _, row in rows)]), source)
    table = [[*row, *[Cell("")] * (width - len(row))] for _, row in rows]
    places = [number for number, _ in rows]
    positions = find_roles(header, kind, _columns(header, kind, reading.columns))

    def refuse(is_bad: Callable[[Cell], bool], columns: list[int], fault: str) -> None:
        numbered = zip(places, table, strict=True)
        if bad := [n for n, row in numbered if any(is_bad(row[at]) for at in columns)]:
            raise InputError(f"{source}, {name_places(bad, 'row')}: {fault}")

    refuse(
        lambda cell: cell.is_rounded,
        positions["object"],
        "the object is stored as a number, and a spreadsheet keeps only 15 digits of one. Format "
        "the column as text and fill it again.",
    )
    refuse(
        lambda cell: cell.lacks_result,
        list(chain(*positions.values())),
        "a formula has no stored result. Open the workbook in a spreadsheet and save it.",
    )

    def text(cell: Cell, position: int) -> str:
        if position not in positions["object"]:
            return cell.shown
        # Whichever way round a sheet shows day and month, the cell knows its day.
        own = cell.day if kind.name == "date" else cell.digits if holds_digits(kind) else None
        return own or cell.shown

    columns = [pl.Series([text(row[i], i) for row in table], dtype=pl.String) for i in range(width)]
    cells = _Cells([*header, *[""] * (width - len(header))], columns, places, "row")
    return _pairs(cells, source, kind, reading)


def _columns(header: Sequence[str], kind: Kind, chosen: Columns | None) -> Columns | None:
    return chosen or (None if find_roles(header, kind) else contact_columns(header, kind))


def _header(
    rows: Sequence[tuple[int, str, list[str]]], kind: Kind, chosen: Columns | None
) -> tuple[int, str] | None:
    """Find the header's place and separator.

    A title can list the columns too, but no pair follows a title.
    """
    found, objects = None, list[int]()
    for above, separator, cells in rows:
        if found and above == found[0]:
            continue
        if positions := find_roles(cells, kind, _columns(cells, kind, chosen)):
            found, objects = (above, separator), positions["object"]
        elif found and separator == found[1]:
            labels = [
                one for at in objects if at < len(cells) for one in objects_in(cells[at], kind)
            ]
            if any(label and not kind.object_fault(label) for label in labels):
                break
    return found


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
    found = _header(headers, kind, chosen)
    if found is None:
        raise _no_header(source, kind, chosen, [cells for _, _, cells in headers])
    above, separator = found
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
    """Whether a row is no copy of the header, which files joined end to end repeat."""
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
    """Explain why no header was found. `rows` are those that might have been the header."""
    if chosen is not None:
        wanted = {column_key(name): name for name in chain(*chosen.names.values())}
        # A row with one of the names is the header, so its cells may be shown.
        for row in rows:
            if wanted.keys() & (keys := {column_key(name) for name in row if name}):
                absent = next((name for key, name in wanted.items() if key not in keys), "")
                return InputError(
                    f"{source} has no column `{absent}`, which the task's `columns` names. "
                    f"{suggest(absent, filter(None, row))}"
                )
        return InputError(
            f"{source} has no header with `{'`, `'.join(wanted.values())}`, which the "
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
    cells: _Cells, source: str, kind: Kind, reading: TableReading
) -> tuple[pl.DataFrame, dict[str, Any]]:
    is_export = reading.columns is None
    chosen = _columns(cells.header, kind, reading.columns)
    if not (positions := find_roles(cells.header, kind, chosen)):
        raise _no_header(source, kind, chosen, [cells.header])
    roles = {role: own[0] for role, own in positions.items()}
    keys = [column_key(name) for name in cells.header]
    for role, position in roles.items():
        is_chosen_exactly = chosen is not None and cells.header[position] in chosen.names.get(
            role, ()
        )
        names = cells.header if is_chosen_exactly else keys
        if names.count(names[position]) > 1:
            raise InputError(f"{source} has two columns for the {role}. Rename or delete one.")

    filled = pl.repeat(False, len(cells.places), eager=True)
    for column in cells.columns:
        present = (
            column.str.strip_chars() != "" if column.dtype == pl.String else column.is_not_null()
        )
        filled |= present.fill_null(False)
    dropped = Counter[str]()
    if (of_kind := _inventory_rows(cells, keys, kind, source)) is not None:
        dropped["other_kind"] = int((filled & ~of_kind).sum())
        filled &= of_kind
    parts = [_labels(cells.columns[at], "subject", source) for at in positions["subject"]]
    subjects = [_joined(name, is_given_first=is_export) for name in zip(*parts, strict=True)]
    objects = _objects(cells, positions["object"], kind, source)
    rows, labels = [], {"subject": list[str](), "object": list[str]()}
    for row in filled.arg_true():
        # A blank label is refused, unless the columns are picked from a table with other uses.
        own = [label for label in objects[row] if label or chosen is None]
        if not own or (chosen is not None and of_kind is None and not subjects[row]):
            dropped["empty_subject" if own else "empty_object"] += 1
            continue
        rows += [row] * len(own)
        labels["subject"] += [subjects[row]] * len(own)
        labels["object"] += own
    places = [cells.places[row] for row in rows]
    columns = [column.gather(pl.Series(rows, dtype=pl.UInt32)) for column in cells.columns]
    others = (role for role in roles if role not in (*labels, *ALIASES))
    labels |= {role: _labels(columns[roles[role]], role, source) for role in others}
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
    if (chosen is not None and not reading.whole_rows) or of_kind is not None:
        # The other columns of a sheet of people are personal too, and nothing would mask them.
        return pl.DataFrame(frame), {"source": "table", "dropped": dict(dropped)}
    renamed, used = {}, set(chain(*positions.values()))
    for position, (name, column) in enumerate(zip(cells.header, columns, strict=True)):
        if position in used or (not name and (column.cast(str) == "").all()):
            continue
        carried = carried_name(name, position, list(frame))
        frame[carried] = column.replace("", None) if column.dtype == pl.String else column
        # A table that the workflow made has its rows' numbers, and they stay what they were.
        is_ours = name == "pair_id" and column.to_list() == list(range(len(column)))
        if name and carried != name and not is_ours:
            renamed[name] = carried
    if renamed and not reading.whole_rows:
        log.warning(
            f"{source}: some columns have names that are taken, and are carried along as "
            f"{', '.join(renamed.values())}."
        )
    return pl.DataFrame(frame), {"source": "table", "dropped": dict(dropped)}


def _joined(parts: Sequence[str], *, is_given_first: bool) -> str:
    """Join a name's parts. Chinese, Japanese and Korean have no space, and the family's first."""
    if parts[1:] and all(ends_without_spaces(part) or _KOREAN.fullmatch(part) for part in parts):
        return "".join(reversed(parts) if is_given_first else parts)
    return " ".join(filter(None, parts))


def _objects(cells: _Cells, positions: list[int], kind: Kind, source: str) -> list[list[str]]:
    """Return the objects of each row."""
    columns: list[Sequence[str]] = [
        _labels(cells.columns[at], "object", source) for at in positions
    ]
    if holds_digits(kind):
        columns = list(map(without_decimals, columns))
    rows = list(zip(*columns, strict=True))
    numbered = zip(cells.places, rows, strict=True)
    if rounded := [place for place, row in numbered if any(is_rounded(one, kind) for one in row)]:
        raise InputError(
            f"{source}, {name_places(rounded, cells.unit)}: a spreadsheet has saved the object "
            "with an exponent, and its last digits are lost. Name the workbook itself, or format "
            "the column as text and export it again."
        )
    return [
        list(dict.fromkeys(one for cell in row for one in objects_in(cell, kind))) for row in rows
    ]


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
