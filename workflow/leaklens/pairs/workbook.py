"""The sheets of an .xlsx or .ods workbook, with each cell as the sheet shows it."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from leaklens.errors import InputError
from leaklens.pairs.labels import check_pair_count

MAX_UNPACKED_BYTES = 2**30
_MOST_COLUMNS = 2**14
_EXACT_DIGITS = 15
# Excel shows these two formats as the reader's own country writes dates.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}


class Cell(NamedTuple):
    shown: str
    day: str | None = None
    """In ISO form, if the cell holds a date."""
    is_rounded: bool = False
    """A number with more digits than a spreadsheet keeps."""


Rows = Iterator[tuple[int, list[Cell]]]
"""Each row that is not empty, with its number."""


def is_workbook(path: Path) -> bool:
    return _format_of(path) is not None


def read_sheets(path: Path) -> dict[str, list[tuple[int, list[Cell]]]]:
    """By name. Hidden rows, columns and sheets are read too."""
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

    def rows(sheet: Any) -> Rows:
        sheet.reset_dimensions()  # Some programs state a size that leaves rows out.
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells = [_xlsx_cell(cell) for cell in row]
            if any(cell.shown.strip() for cell in cells):
                yield number, cells

    with path.open("rb") as file:  # By its path, openpyxl would judge it by its name.
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
            yield sheet.title, rows(sheet)


def _xlsx_cell(cell: Any) -> Cell:
    from xlfmt import format_value

    value = cell.value
    if value is None or cell.data_type == "e":  # Such as #N/A.
        return Cell("")
    if isinstance(value, str):
        return Cell(value)
    layout = _LOCAL_DATES.get(cell.number_format, cell.number_format)
    if isinstance(value, datetime.date):
        return Cell(str(format_value(value, layout)), value.isoformat()[:10])
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number(value, None if layout in ("General", "@") else format_value(value, layout))
    return Cell(str(format_value(value, layout)))


def _number(value: float, formatted: str | None) -> Cell:
    """Without a format of its own a long number has all its digits, where a sheet shows 1.2E+11."""
    is_whole = value == int(value)
    plain = str(int(value)) if is_whole else f"{value:.{_EXACT_DIGITS}g}"
    shown = plain if formatted is None or (is_whole and "E+" in formatted) else str(formatted)
    return Cell(shown, is_rounded=abs(value) >= 10**_EXACT_DIGITS)


def _ods(path: Path) -> Iterator[tuple[str, Rows]]:
    from odfdo import Document

    def rows(table: Any) -> Rows:
        number, filled = 1, 0
        # Not `table.rows`, which spells out the million empty rows that end a styled sheet.
        for row in table.get_elements("descendant::table:table-row"):
            cells: list[Cell] = []
            for cell in row.get_elements("table:table-cell|table:covered-table-cell"):
                cells += [_ods_cell(cell)] * min(cell.repeated or 1, _MOST_COLUMNS - len(cells))
            while cells and not cells[-1].shown.strip():
                cells.pop()
            repeats = row.repeated or 1
            if cells:
                filled += repeats
                check_pair_count(filled, str(path))
                yield from ((number + copy, cells) for copy in range(repeats))
            number += repeats

    for table in Document(path).body.get_elements("table:table"):
        yield str(table.get_attribute_string("table:name")), rows(table)


def _ods_cell(cell: Any) -> Cell:
    """The file holds the shown text beside the value."""
    shown = "\n".join(paragraph.inner_text for paragraph in cell.get_elements("text:p"))
    if cell.get_attribute_string("table:formula") and shown.startswith(("#", "Err:")):
        return Cell("")
    if day := cell.get_attribute_string("office:date-value"):
        return Cell(shown or day[:10], day[:10])
    if value := cell.get_attribute_string("office:value"):
        return _number(float(value), shown or None)
    return Cell(shown or cell.get_attribute_string("office:string-value") or "")
