"""CSV and TSV: a header, and a document in each row."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from leaklens import limits
from leaklens.config.reading import Reading
from leaklens.corpus.batch import BadLine, Batch, Edited, keys_advice
from leaklens.corpus.formats import OpenShard, ShardFormat
from leaklens.corpus.streams import content_head
from leaklens.encoding import encoding_of, warn_if_guessed
from leaklens.errors import InputError
from leaklens.text import without_surrogates

_SEPARATORS = (",", "\t", ";", "|")
_LINES_ABOVE_HEADER = 100
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class _Layout(NamedTuple):
    top: list[str]
    """The header's line, after those above it."""
    names: list[str]
    separator: str
    quoted: bool = True
    encoding: str = "utf-8"


class _Row(NamedTuple):
    line: int
    """On which it starts."""
    written: str
    cells: list[str]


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
        for name in self.reading.fields:
            if name not in record:
                raise BadLine("has fewer cells than the header has names")
            if without_surrogates(record[name]) != record[name]:
                raise BadLine(
                    f"is not {self.layout.encoding} text, unlike the file's start. Set the "
                    "corpus's `encoding`, such as `encoding: cp1252`"
                )
        return record

    def _place(self, line: int) -> str:
        return f"row {line} (line {self.rows[line - self.lines.start].line})"


class Separated(ShardFormat):
    suffixes = (".csv", ".tsv")
    signature = rb"(?!)"

    def batches(self, shard: OpenShard, after_line: int) -> Iterator[Batch]:
        csv.field_size_limit(limits.MAX_DOCUMENT_BYTES)
        chunks = shard.chunks()
        start = next(chunks, b"")
        encoding = encoding_of(start, str(shard.path), shard.reading.encoding, is_whole=False)
        warn_if_guessed(str(shard.path), encoding, shard.reading.encoding)
        lines = _lines(shard.path, chain([start], chunks), encoding)
        top = list(islice(lines, _LINES_ABOVE_HEADER + 1))
        layout = _layout(top, shard.reading)
        if layout is None:
            headers = (_cells(top[0] if top else "", separator) for separator in _SEPARATORS)
            names = max(headers, key=len)
            absent = next((f for f in shard.reading.fields if f not in names), "text")
            # What stands in place of a header may be a document, so it is not quoted.
            names = [name for name in names if re.fullmatch(r"[\w.-]{1,40}", name)]
            raise InputError(
                f"{shard.path} needs one column `{absent}`. {keys_advice(names, 'header')}."
            )
        layout = layout._replace(encoding=encoding)
        first, size, rows = after_line + 1, 0, []
        below = _rows(shard.path, chain(top[len(layout.top) :], lines), layout)
        for row in islice(below, after_line, None):
            rows.append(row)
            size += len(row.written)
            if size >= shard.batch_bytes:
                yield _Rows(shard, first, rows, layout)
                first, size, rows = first + len(rows), 0, []
        if rows or first == 1:  # A copy needs the header of a table without rows, too.
            yield _Rows(shard, first, rows, layout)

    def write(self, source: Path, edits: Iterable[Edited], target: BinaryIO) -> None:
        encoder = None
        for batch, values, dropped in edits:
            assert isinstance(batch, _Rows)
            layout, lines = batch.layout, []
            if encoder is None:
                encoder = codecs.getincrementalencoder(layout.encoding)("surrogateescape")
                lines += layout.top
            for number, row in zip(batch.lines, batch.rows, strict=True):
                if number not in dropped:
                    lines.append(_written(row, values.get(number, {}), layout))
            try:
                target.write(encoder.encode("".join(lines)))
            except UnicodeEncodeError:
                raise InputError(
                    f"{source} is in {layout.encoding}, which cannot hold scrub.replacement. "
                    "Choose a plainer one."
                ) from None

    def resembles(self, head: bytes, reading: Reading) -> bool:
        # A header is in ASCII or UTF-8, or in UTF-16 or UTF-32 with their zero bytes.
        text = head.replace(b"\0", b"").decode(reading.encoding or "utf-8", "ignore")
        return _layout(_LINE.findall(text)[: _LINES_ABOVE_HEADER + 1], reading) is not None

    def belongs(self, path: Path, reading: Reading) -> bool:
        """A table of pairs or of statistics may lie beside the shards."""
        return self.resembles(content_head(path), reading)


def _lines(path: Path, chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """With their ends. Bytes that are not of the encoding become lone surrogates."""
    open_line = ""
    try:
        for text in codecs.iterdecode(chunks, encoding, "surrogateescape"):
            *lines, open_line = io.StringIO(open_line + text, newline="")
            yield from lines
            if len(open_line) > limits.MAX_DOCUMENT_BYTES:
                break  # csv refuses it.
    except UnicodeError:
        raise InputError(
            f"{path} starts as {encoding} text but is damaged. Copy it again."
        ) from None
    if open_line:
        yield open_line


def _cells(line: str, separator: str) -> list[str]:
    cells = next(
        csv.reader([line.lstrip("\ufeff")], delimiter=separator, skipinitialspace=True), []
    )
    return [cell.strip() for cell in cells]


def _layout(top: list[str], reading: Reading) -> _Layout | None:
    for above, line in enumerate(top):
        for separator in _SEPARATORS:
            names = _cells(line, separator)
            wanted = {name.lower(): name for name in reading.fields if name not in names}
            names = [wanted.get(name.lower(), name) for name in names]
            if all(names.count(name) == 1 for name in reading.fields):
                layout = _Layout(top[: above + 1], names, separator)
                return layout._replace(quoted=separator != "\t" or _has_quoting(top[above:]))
    return None


def _has_quoting(lines: list[str]) -> bool:
    """Tab-separated files are often written with none: a quote is then a plain character."""
    try:
        list(csv.reader(lines, delimiter="\t", strict=True))
    except csv.Error as error:
        return "end of data" in str(error)  # The last of these lines may be inside a cell.
    return True


def _rows(path: Path, lines: Iterable[str], layout: _Layout) -> Iterator[_Row]:
    taken: list[str] = []

    def taking() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    quoting: Any = csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE
    line, is_spaced = len(layout.top) + 1, f"{layout.separator} " in layout.top[-1]
    try:
        for cells in csv.reader(
            taking(),
            delimiter=layout.separator,
            quoting=quoting,
            skipinitialspace=is_spaced,
            strict=True,
        ):
            if any(map(str.strip, cells)):
                yield _Row(line, "".join(taken), cells)
            line += len(taken)
            taken.clear()
    except csv.Error:
        raise InputError(
            f"{path}, line {line}: a quote is left open or stands inside a quoted cell, the file "
            f"is cut short, or a cell is over {limits.MAX_DOCUMENT_BYTES:,} characters. Put each "
            'text in quotes and double the quotes inside it: "a ""b"" c".'
        ) from None


def _written(row: _Row, values: dict[str, Any], layout: _Layout) -> str:
    if not values:
        return row.written
    cells = list(row.cells)
    for name, value in values.items():
        cells[layout.names.index(name)] = value
    end = row.written[len(row.written.rstrip("\r\n")) :]
    if not layout.quoted:
        return layout.separator.join(cells) + end
    line = io.StringIO()
    csv.writer(line, delimiter=layout.separator).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + end


FORMAT = Separated()
