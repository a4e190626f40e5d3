"""The sheets of an .xlsx or .ods workbook, with each cell as the sheet shows it."""

import datetime
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from leaklens.base import InputError, require_extra
from leaklens.items.pairs.labels import check_pair_count
from leaklens.items.pairs.number_formats import shown_number, shown_time

MAX_UNPACKED_BYTES = 2**30
_MOST_COLUMNS = 2**14
_EXACT_DIGITS = 15
# Excel shows these two formats as the reader's own country writes dates.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}


class Cell(NamedTuple):
    """What a sheet shows in a cell, and what else the file knows of it."""

    shown: str
    day: str | None = None
    """In ISO form, if the cell holds a date."""
    is_rounded: bool = False
    """A number with more digits than a spreadsheet keeps."""
    digits: str | None = None
    """Of a whole number that is shown as an amount, such as 1,234.00."""
    lacks_result: bool = False
    """A formula that no spreadsheet has computed."""


_EMPTY = Cell("")

Rows = Iterator[tuple[int, list[Cell]]]
"""Each row that is not empty, with its number."""


def is_workbook(path: Path) -> bool:
    """Whether a file's content is that of an .xlsx or .ods workbook."""
    return _format_of(path) is not None


def read_sheets(path: Path) -> dict[str, list[tuple[int, list[Cell]]]]:
    """Read the rows of each sheet, by its name. Hidden rows, columns and sheets are read too."""
    require_extra("workbooks")
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GiB, the limit for a "
                'workbook. Save its sheet as "CSV UTF-8".'
            )
    try:
        with warnings.catch_warnings(action="ignore"):  # Of styles and charts that are not read.
            sheets = _xlsx(path) if _format_of(path) == "xlsx" else _ods(path)
            return {name: list(rows) for name, rows in sheets}
    except (InputError, MemoryError):
        raise
    except Exception:  # The libraries let through whatever their zip and XML parsers raise.
        raise InputError(f"{path} is a damaged or locked workbook. Save it again.") from None


def _format_of(path: Path) -> str | None:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, OSError, ValueError, RuntimeError):
        return None
    return "xlsx" if "xl/workbook.xml" in names else "ods" if "content.xml" in names else None


def _xlsx(path: Path) -> Iterator[tuple[str, Rows]]:
    import openpyxl

    def rows(sheet: Any, archive: zipfile.ZipFile) -> Rows:
        # In its streaming mode openpyxl gives neither of the two, nor the name of the sheet's file.
        with archive.open(sheet._worksheet_path) as xml:
            merged, uncomputed = _merged_and_uncomputed(xml)
        sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
        spans = _Spans()
        for number, row in enumerate(sheet.iter_rows(), 1):
            filled = {at: _xlsx_cell(cell) for at, cell in enumerate(row) if cell.value is not None}
            filled |= dict.fromkeys(uncomputed.get(number, ()), Cell("", lacks_result=True))
            if cells := spans.row(number, filled, merged.get(number, {})):
                yield number, cells

    # By its path, openpyxl would judge the file by its name.
    with path.open("rb") as file, zipfile.ZipFile(path) as archive:
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            yield sheet.title, rows(sheet, archive)


class _Spans:
    """Fills in cells that are merged downwards, which are stored in their first row alone."""

    def __init__(self) -> None:
        self._above: dict[int, tuple[Cell, int]] = {}

    def row(self, number: int, cells: dict[int, Cell], last_rows: dict[int, int]) -> list[Cell]:
        """Return a row up to its last filled cell. `last_rows` has the merged cells that begin here."""
        filled = {at: cell for at, cell in cells.items() if cell.shown.strip() or cell.lacks_result}
        self._above = {at: span for at, span in self._above.items() if span[1] >= number}
        self._above |= {at: (filled[at], last) for at, last in last_rows.items() if at in filled}
        if filled:
            filled = {at: cell for at, (cell, _) in self._above.items()} | filled
        return [filled.get(at, _EMPTY) for at in range(max(filled, default=-1) + 1)]


def _merged_and_uncomputed(
    xml: IO[bytes],
) -> tuple[dict[int, dict[int, int]], dict[int, list[int]]]:
    """By row: the last row of each merged cell by its column, and the formulas' columns."""
    from openpyxl.utils.cell import coordinate_to_tuple, range_boundaries
    from openpyxl.xml.functions import iterparse

    merged, uncomputed = defaultdict[int, dict[int, int]](dict), defaultdict(list)
    for _, element in iterparse(xml):
        tag = element.tag.rpartition("}")[2]
        if tag == "mergeCell":
            column, row, _, last_row = range_boundaries(element.get("ref"))
            merged[row][column - 1] = last_row
        elif tag == "c" and element.find("{*}f") is not None and element.get("r"):
            # Libraries that write formulas leave the result out, or put 0 for it.
            if element.get("t") != "str" and element.findtext("{*}v") in (None, "", "0"):
                row, column = coordinate_to_tuple(element.get("r"))
                uncomputed[row].append(column - 1)
        elif tag == "row":
            element.clear()
    return merged, uncomputed


def _xlsx_cell(cell: Any) -> Cell:
    value = cell.value
    if cell.data_type == "e":  # Such as #N/A.
        return _EMPTY
    layout = _LOCAL_DATES.get(cell.number_format, cell.number_format)
    if isinstance(value, datetime.date):
        return Cell(shown_time(value, layout), value.isoformat()[:10])
    if isinstance(value, datetime.time):
        return Cell(shown_time(value, layout))
    if isinstance(value, bool):
        return Cell(str(value).upper())
    if isinstance(value, int | float):
        return _number(value, shown_number(value, layout) if abs(value) < 10**20 else None)
    return Cell(str(value))


def _number(value: float, formatted: str | None) -> Cell:
    """Make the cell for a number.

    Without a format of its own a long number has all its digits, where a sheet shows 1.2E+11.
    """
    is_whole = value == int(value)
    plain = str(int(value)) if is_whole else f"{value:.{_EXACT_DIGITS}g}"
    shown = plain if formatted is None or (is_whole and "E+" in formatted) else str(formatted)
    is_amount = is_whole and ("," in shown or not re.sub(r"\D", "", shown).endswith(plain))
    return Cell(shown, None, abs(value) >= 10**_EXACT_DIGITS, plain if is_amount else None)


def _ods(path: Path) -> Iterator[tuple[str, Rows]]:
    from odfdo import Document

    def rows(table: Any) -> Rows:
        number, filled, spans = 1, 0, _Spans()
        # Not `table.rows`, which spells out the million empty rows that end a styled sheet.
        for row in table.get_elements("descendant::table:table-row"):
            own: list[Cell] = []
            last_rows = {}
            for cell in row.get_elements("table:table-cell|table:covered-table-cell"):
                if height := cell.get_attribute_string("table:number-rows-spanned"):
                    last_rows[len(own)] = number + int(height) - 1
                own += [_ods_cell(cell)] * min(cell.repeated or 1, _MOST_COLUMNS - len(own))
            cells = spans.row(number, {at: c for at, c in enumerate(own) if c != _EMPTY}, last_rows)
            repeats = row.repeated or 1
            if cells:
                filled += repeats
                check_pair_count(filled, str(path))
                yield from ((number + copy, cells) for copy in range(repeats))
            number += repeats

    for table in Document(path).body.get_elements("table:table"):
        yield str(table.get_attribute_string("table:name")), rows(table)


def _ods_cell(cell: Any) -> Cell:
    """Read a cell, whose file holds the shown text beside the value."""
    shown = "\n".join(paragraph.inner_text for paragraph in cell.get_elements("text:p"))
    if cell.get_attribute_string("table:formula"):
        if shown.startswith(("#", "Err:")):
            return _EMPTY
        if not cell.get_elements("text:p") and not cell.get_attribute_string("office:value-type"):
            return Cell("", lacks_result=True)
    if day := cell.get_attribute_string("office:date-value"):
        return Cell(shown or day[:10], day[:10])
    if value := cell.get_attribute_string("office:value"):
        return _number(float(value), shown or None)
    return Cell(shown or cell.get_attribute_string("office:string-value") or "")
