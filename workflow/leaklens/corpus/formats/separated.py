"""CSV and TSV: a header, and a document in each row."""

import codecs
import copy
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from leaklens.base import InputError, encoding_of, in_groups, limits, warn_if_guessed
from leaklens.base.text import without_surrogates
from leaklens.corpus.batch import BadLine, Batch, Edited, keys_advice, too_long
from leaklens.corpus.formats import OpenShard, ShardFormat
from leaklens.corpus.reading import ALL_FIELDS, Reading
from leaklens.corpus.streams import content_head

_SEPARATORS = (",", "\t", ";", "|")
_LINES_ABOVE_HEADER = 100
_NAME = re.compile(r"(?:[^\W\d][\w .:/()#&%?'-]{0,60}(?<!\.))?")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class _Layout(NamedTuple):
    top: list[str]
    """Any title lines, and then the header's line."""
    names: list[str]
    separator: str
    quoted: bool = True
    encoding: str = "utf-8"
    blank_rows: list[str] = []
    """Those that follow the header."""

    @property
    def is_spaced(self) -> bool:
        """Whether a space follows the separator, as in `name, text`."""
        return f"{self.separator} " in self.top[-1]


class _Row(NamedTuple):
    line: int
    """The line of the file on which the row starts. A quoted cell can span several."""
    written: str
    """The row as the file has it, which a copy keeps unless a cell changes."""
    cells: list[str]
    blank_rows: list[str]
    """Those that follow it. They are no documents, and a copy keeps them."""


class _Rows(Batch):
    unit = "row"

    def __init__(self, shard: OpenShard, first: int, rows: list[_Row], layout: _Layout) -> None:
        super().__init__(shard.path, shard.reading, first, len(rows))
        self.rows, self.layout = rows, layout

    def record(self, line: int) -> dict[str, Any]:
        row, names = self.rows[line - self.lines.start], self.layout.names
        if any(map(str.strip, row.cells[len(names) :])):
            raise BadLine("has more cells than the header has names (is a text not in quotes?)")
        record = dict(zip(names, row.cells, strict=False))
        if is_whole := self.reading.text_field == ALL_FIELDS:
            record = {name: cell for name, cell in self.stored(line).items() if cell}
        for name in list(record) if is_whole else self.reading.fields:
            if name not in record:
                raise BadLine("has fewer cells than the header has names")
            if without_surrogates(record[name]) != record[name]:
                raise BadLine(
                    f"is not {self.layout.encoding} text, unlike the file's start. Set the "
                    "corpus's `encoding`, such as `encoding: cp1252`"
                )
        return record

    def stored(self, line: int) -> dict[str, Any]:
        cells = self.rows[line - self.lines.start].cells
        return {name: cells[at] for name, at in _places(self.layout, len(cells)).items()}

    def rearranged(self, rows: Sequence[int | dict[str, Any]]) -> Batch:
        header = self.layout.top[-1]
        end = header[len(header.rstrip("\r\n")) :]
        blank = _Row(0, end, [""] * len(self.layout.names), [])

        def row(given: int | dict[str, Any]) -> _Row:
            if not isinstance(given, int):
                return blank._replace(written=_written(blank, given, self.layout))
            own = self.rows[given - self.lines.start]  # The file's last may lack its line break.
            return own if own.written[-1] in "\r\n" else own._replace(written=own.written + end)

        batch = copy.copy(self)
        batch.rows = [row(given) for given in rows]
        batch.lines = range(self.lines.start, self.lines.start + len(rows))
        return batch

    def _place(self, line: int) -> str:
        return f"row {line} (line {self.rows[line - self.lines.start].line})"


class Separated(ShardFormat):
    """Tables in text, with a header and a document in each row."""

    suffixes = (".csv", ".tsv")
    signature = rb"(?!)"  # Matches nothing: a table has no first bytes of its own.

    def batches(self, shard: OpenShard, after_line: int) -> Iterator[Batch]:
        csv.field_size_limit(limits.MAX_DOCUMENT_BYTES)
        chunks = shard.chunks()
        start = next(chunks, b"")
        encoding = encoding_of(start, str(shard.path), shard.reading.encoding, is_whole=False)
        if not shard.is_glance:
            warn_if_guessed(str(shard.path), encoding, shard.reading.encoding)
        lines = _lines(shard.path, chain([start], chunks), encoding)
        top = list(islice(lines, _LINES_ABOVE_HEADER + 1))
        layout = _layout(top, shard.reading)
        if layout is None:
            headers = (_cells(top[0] if top else "", separator) for separator in _SEPARATORS)
            names = max(headers, key=len)
            absent = next((f for f in shard.reading.fields if f not in (*names, ALL_FIELDS)), None)
            if absent is None:
                raise InputError(f"{shard.path} has no header that names its columns. Add one.")
            # Without a header this line is a document, which no message may show.
            names = [name for name in names if re.fullmatch(r"[\w.-]{1,40}", name)]
            raise InputError(
                f"{shard.path} needs one column `{absent}`. {keys_advice(names, 'header')}."
            )
        layout = layout._replace(encoding=encoding, blank_rows=[])
        first = after_line + 1
        below = _rows(shard.path, chain(top[len(layout.top) :], lines), layout)
        left = islice(below, after_line, None)
        for rows in in_groups(left, lambda row: len(row.written), shard.batch_bytes):
            yield _Rows(shard, first, rows, layout)
            first += len(rows)
        if first == 1:  # A copy needs the header of a table without rows, too.
            yield _Rows(shard, first, [], layout)

    def write(self, source: Path, edits: Iterable[Edited], target: BinaryIO) -> None:
        encoder = None
        for batch, values, dropped, outside in edits:
            assert isinstance(batch, _Rows)
            layout, lines = batch.layout, []
            if encoder is None:
                encoder = codecs.getincrementalencoder(layout.encoding)("surrogateescape")
                lines += [*map(outside, layout.top), *layout.blank_rows]
            for number, row in zip(batch.lines, batch.rows, strict=True):
                if number not in dropped:
                    lines.append(_written(row, values.get(number, {}), layout))
                lines += row.blank_rows
            try:
                target.write(encoder.encode("".join(lines)))
            except UnicodeEncodeError:
                raise InputError(
                    f"{source} is in {layout.encoding}, which cannot hold scrub.replacement. "
                    "Choose a plainer one."
                ) from None

    def resembles(self, head: bytes, reading: Reading) -> bool:
        # Without their zero bytes, UTF-16 and UTF-32 spell a header as ASCII does.
        text = head.replace(b"\0", b"").decode(reading.encoding or "utf-8", "ignore")
        top = _LINE.findall(text)[: _LINES_ABOVE_HEADER + 1]
        return _layout(top, reading) is not None

    def belongs(self, path: Path, reading: Reading) -> bool:
        """Whether a table has the text's columns. One of pairs may lie beside the shards."""
        return self.resembles(content_head(path), reading)


def _lines(path: Path, chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """Each line with its line break. A byte that is not of the encoding becomes a lone surrogate,
    so that only its row is refused and a copy can write it back."""
    pieces: list[str] = []  # Of the line that is still open.
    count, size = 0, 0
    try:
        for text in codecs.iterdecode(chunks, encoding, "surrogateescape"):
            pieces.append(text)
            size += len(text)
            if "\n" in text or "\r" in text:
                # The last line stays open even if it has ended: `\n` may follow its `\r`.
                *lines, last = io.StringIO("".join(pieces), newline="")
                yield from lines
                pieces, count, size = [last], count + len(lines), len(last)
            if size > limits.MAX_DOCUMENT_BYTES:
                raise too_long(path, f"line {count + 1}")
    except UnicodeError:
        raise InputError(
            f"{path} starts as {encoding} text but is damaged. Copy it again."
        ) from None
    yield from io.StringIO("".join(pieces), newline="")


def _cells(line: str, separator: str) -> list[str]:
    cells = next(
        csv.reader([line.lstrip("\ufeff")], delimiter=separator, skipinitialspace=True), []
    )
    return [cell.strip() for cell in cells]


def _layout(top: list[str], reading: Reading) -> _Layout | None:
    """Find a table's header and separator, from its first lines.

    The header is the first line that names each of the text's fields once, unless the next
    does so too and has another width: then it was a title.
    """
    if reading.text_field == ALL_FIELDS:
        return _layout_by_shape(top)
    found = None
    for above, line in enumerate(top):
        if found and above > len(found.top) and top[above - 1].strip():
            break
        for separator in _SEPARATORS:
            names = _cells(line, separator)
            wanted = {name.lower(): name for name in reading.fields if name not in names}
            names = [wanted.get(name.lower(), name) for name in names]
            # Below the first line, `text` may be a cell of a row.
            is_header = not above or all(_NAME.fullmatch(n) or n in reading.fields for n in names)
            if is_header and all(names.count(name) == 1 for name in reading.fields):
                if found is None or (names[1:] and len(names) != len(found.names)):
                    quoted = separator != "\t" or _has_quoting(top[above:])
                    found = _Layout(top[: above + 1], names, separator, quoted)
                break
    return found


def _layout_by_shape(top: list[str]) -> _Layout | None:
    """Find the header where no column is named.

    The header is the first line of names that is as wide as most rows. Titles are narrower.
    """
    found = []
    for separator in _SEPARATORS:
        try:
            rows = list(csv.reader(top, delimiter=separator, skipinitialspace=True))
        except csv.Error:
            continue
        widths = Counter(len(row) for row in rows if row)
        used = max(
            (at + 1 for row in rows for at, cell in enumerate(row) if cell.strip()), default=0
        )
        width = max(widths, key=lambda width: (widths[width], width), default=0)
        for above, line in enumerate(top):
            names = _cells(line, separator)
            # Only the first may be blank: pandas leaves its index unnamed.
            if names and len(names) == width and all(names[width > 1 : used]):
                is_header = all(map(_NAME.fullmatch, names)) and any(names)
                if is_header and (width > 1 or (not above and " " not in names[0])):
                    quoted = separator != "\t" or _has_quoting(top[above:])
                    found.append(_Layout(top[: above + 1], names, separator, quoted))
                break
    return max(found, key=lambda layout: len(layout.names), default=None)


def _has_quoting(lines: list[str]) -> bool:
    """Whether quotes in these lines enclose cells.

    Tab-separated files are often written with none: a quote is then a plain character.
    """
    try:
        list(csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error as error:
        return "end of data" in str(error)  # The sample may end inside a quoted cell.
    return True


def _rows(path: Path, lines: Iterable[str], layout: _Layout) -> Iterator[_Row]:
    # csv gives only the cells, so the row's own lines are noted as they pass.
    taken: list[str] = []

    def taking() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    quoting: Any = csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE
    row = None  # It waits for the blank rows after it.
    line = len(layout.top) + 1
    try:
        for cells in csv.reader(
            taking(),
            delimiter=layout.separator,
            quoting=quoting,
            skipinitialspace=layout.is_spaced,
            strict=True,
        ):
            if any(map(str.strip, cells)):
                if row:
                    yield row
                row = _Row(line, "".join(taken), cells, [])
            else:
                (row or layout).blank_rows.extend(taken)
            line += len(taken)
            taken.clear()
    except csv.Error:
        raise InputError(
            f"{path}, line {line}: a quote is left open or stands inside a quoted cell, the file "
            f"is cut short, or a cell is over {limits.MAX_DOCUMENT_BYTES:,} characters. Put each "
            'text in quotes and double the quotes inside it: "a ""b"" c".'
        ) from None
    if row:
        yield row


def _places(layout: _Layout, width: int) -> dict[str, int]:
    """Each cell by its column's name. One whose name is missing or taken goes by its position."""
    places: dict[str, int] = {}
    for at in range(width):
        is_named = at < len(layout.names) and layout.names[at] not in places
        places[layout.names[at] if is_named else f"\0{at}"] = at
    return places


def _written(row: _Row, values: dict[str, Any], layout: _Layout) -> str:
    """Write a row with new values in some cells.

    The other cells keep their quotes and spaces, and a cell that had quotes has them again.
    """
    if not values:
        return row.written
    line, gap = row.written.rstrip("\r\n"), re.escape(layout.separator)
    spaces = " *" if layout.is_spaced else ""
    quoted = rf'{spaces}"[^"]*+(?:""[^"]*+)*+"|' if layout.quoted else ""
    cells = re.findall(rf"({quoted}[^{gap}]*){gap}", line + layout.separator)
    cells += [""] * (len(row.cells) - len(cells))
    places = _places(layout, len(cells))
    for name, value in values.items():
        old, new = cells[places[name]], "" if value is None else str(value)
        if layout.quoted and (old.lstrip().startswith('"') or re.search(rf'[{gap}"\r\n]', new)):
            new = '"{}"'.format(new.replace('"', '""'))
        indent = len(old) - len(old.lstrip(" ")) if layout.is_spaced else 0
        cells[places[name]] = " " * indent + new
    return layout.separator.join(cells) + row.written[len(line) :]


FORMAT = Separated()
