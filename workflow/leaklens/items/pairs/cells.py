"""The objects in one cell of a table, as address books and spreadsheets export them."""

import re
from collections.abc import Sequence

from leaklens.items.kinds.base import PatternKind
from leaklens.items.kinds.catalogue import Kind
from leaklens.items.kinds.date import Date
from leaklens.items.kinds.email import Email
from leaklens.items.kinds.identifier import Identifier
from leaklens.items.kinds.phone import Phone

_PREFIX = re.compile(r"^('|mailto:|tel:)")
_NO_VALUE = re.compile(r"(?i)0+([./-]0+){2}|#?n/?a|none|null|nan|unknown|[-?]+")
_EXTENSION = re.compile(r"(?i)[\s,;]*\(?(?:x|ext?n?\.?|extension|#)[\s:=]*\d{1,6}\)?\Z")
_BETWEEN_ANY = r"\s*:::\s*"  # Google Contacts.
_BETWEEN_CODES = _BETWEEN_ANY + r"|\s*[;|\r\n]\s*"
_BETWEEN = {
    Email: _BETWEEN_CODES + r"|\s*,\s*|\s+(?:(?:/|or|and)\s+)?",
    Phone: _BETWEEN_CODES + r"|\s*,\s*|\s+(?:/|or|and)\s+|(?<=\d{4})/(?=[\d(+])",
    Identifier: _BETWEEN_CODES + r"|,\s+",
    Date: _BETWEEN_CODES,
}
_NAMED_ADDRESS = re.compile(r'(?:"[^"]*"|[^<>@,;"])*<([^<>]+)>')
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")
_FRACTION_OF_NOTHING = re.compile(r"(\d+)\.0+")


def objects_in(cell: str, kind: Kind) -> list[str]:
    """Split a cell into its objects.

    Nothing for a placeholder such as `0/0/00`. A cell that is not understood is given as it is.
    """
    if not kind.personal:
        return [cell]
    cell = _PREFIX.sub("", cell)
    if isinstance(kind, PatternKind) and _NO_VALUE.fullmatch(cell):
        return []
    between = next((gap for sort, gap in _BETWEEN.items() if isinstance(kind, sort)), _BETWEEN_ANY)
    text = (
        _NAMED_ADDRESS.sub(r" \1", cell).strip()
        if "<" in cell and isinstance(kind, Email)
        else cell
    )
    if isinstance(kind, Phone):
        text = _EXTENSION.sub("", text)
    parts = [_PREFIX.sub("", part) for part in re.split(between, text) if part]
    if isinstance(kind, Phone):
        parts = [_EXTENSION.sub("", part) for part in parts]
    if parts == [cell] or (parts and not any(map(kind.object_fault, parts))):
        return list(dict.fromkeys(parts))
    return [cell if kind.object_fault(text) else text]


def holds_digits(kind: Kind) -> bool:
    """Whether a spreadsheet is apt to take the kind's objects for amounts."""
    return isinstance(kind, Identifier | Phone)


def is_rounded(cell: str, kind: Kind) -> bool:
    """Whether a spreadsheet has saved an identifier with an exponent, such as 1.2E+11."""
    return isinstance(kind, Identifier) and _ROUNDED.fullmatch(cell) is not None


def without_decimals(cells: Sequence[str]) -> Sequence[str]:
    """Mend a column of whole numbers saved as `123456.00`. One such cell may be meant so."""
    found = [_FRACTION_OF_NOTHING.fullmatch(cell) for cell in cells]
    if not all(number or not cell for number, cell in zip(found, cells, strict=True)):
        return cells
    return [number[1] if number else "" for number in found]
