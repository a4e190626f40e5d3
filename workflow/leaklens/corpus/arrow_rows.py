"""Documents from Arrow's record batches, which Parquet and Arrow files both give."""

import json
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from leaklens import limits
from leaklens.config.reading import ALL_FIELDS, Reading
from leaklens.corpus.batch import (
    SUBSET_KEY,
    BadLine,
    Batch,
    Document,
    Edited,
    Encoded,
    Tally,
    keys_advice,
    subset_in,
    too_long,
)
from leaklens.corpus.conversations import unescaped
from leaklens.errors import InputError

_TEXT_TYPES = (
    *(pa.string(), pa.large_string(), pa.string_view()),
    *(pa.binary(), pa.large_binary(), pa.binary_view(), pa.null()),
)


class ArrowBatch(Batch):
    unit = "row"

    def __init__(self, path: Path, reading: Reading, first_row: int, rows: pa.RecordBatch) -> None:
        super().__init__(path, reading, first_row, len(rows))
        self.rows = rows
        self._is_one_string = reading.is_one_text and _is_text(rows[reading.fields[0]].type)

    def documents(self) -> list[Document]:
        if not self._is_one_string:
            return super().documents()
        documents = [Document(row, text.decode(), subset) for row, text, subset in self._parse()]
        self.tally.characters = sum(len(document.text) for document in documents)
        return documents

    def encoded(self) -> Encoded:
        if not self._is_one_string:
            return super().encoded()
        found = list(self._parse())
        return Encoded([row for row, _, _ in found], [text for _, text, _ in found], quoted=False)

    def record(self, line: int) -> dict[str, Any]:
        place = line - self.lines.start
        try:
            record = {name: _value(column, place) for name, column in self._columns.items()}
            texts = {name: record.get(name) for name in self.reading.fields}
            return record | {n: t.decode() for n, t in texts.items() if isinstance(t, bytes)}
        except UnicodeDecodeError:
            raise BadLine("is not UTF-8 text") from None
        except (ValueError, RecursionError):
            raise BadLine("holds JSON that is not valid") from None

    def whole_record(self, line: int) -> dict[str, Any]:
        record, place = self.record(line), line - self.lines.start
        for name, column in zip(self.rows.schema.names, self.rows.columns, strict=True):
            if name not in record:
                with suppress(ValueError):
                    record[name] = _value(column, place)
        return {name: record[name] for name in self.rows.schema.names if name in record}

    def rearranged(self, rows: Sequence[int | dict[str, Any]]) -> Batch:
        schema, pieces = self.rows.schema, []
        # Lines that follow each other make one slice.
        for _, run in groupby(
            enumerate(rows), lambda at: isinstance(at[1], int) and [at[1] - at[0]]
        ):
            some: list[Any] = [row for _, row in run]
            if isinstance(some[0], int):
                pieces.append(self.rows.slice(some[0] - self.lines.start, len(some)))
                continue
            for record in some:
                cells = [_cell(record.get(field.name), field.type) for field in schema]
                pieces.append(pa.RecordBatch.from_arrays(cells, schema=schema))
        joined = pa.concat_batches(pieces or [self.rows.slice(0, 0)])
        return ArrowBatch(self.path, self.reading, self.lines.start, joined)

    def unread_text(self) -> str:
        others = self.rows.drop_columns(self.reading.fields) if self._is_one_string else None
        if others is None or any(pa.types.is_nested(stored) for stored in others.schema.types):
            return super().unread_text()
        columns = (one.cast(pa.large_string(), safe=False) for one in others.columns)
        try:
            return unescaped("\n".join(t for one in columns for t in one.drop_null().to_pylist()))
        except (pa.ArrowException, UnicodeDecodeError):
            return super().unread_text()

    @cached_property
    def _columns(self) -> dict[str, pa.Array]:
        wanted = columns_to_read(self.path, self.rows.schema, self.reading, all_fields=False)
        return {name: self.rows[name] for name in wanted}

    def _parse(self) -> Iterator[tuple[int, bytes, str | None]]:
        self.tally = Tally()
        with refusing_damage(self.path):
            texts = self.rows[self.reading.fields[0]].cast(pa.large_binary())
            subsets = self._subsets()
        if (pc.max(pc.binary_length(texts)).as_py() or 0) > limits.MAX_DOCUMENT_BYTES:
            row = self.lines[pc.sort_indices(pc.binary_length(texts).fill_null(0))[-1].as_py()]
            raise too_long(self.path, f"row {row}")
        all_valid = _is_utf8(texts)
        for row, text, subset in zip(self.lines, texts.to_pylist(), subsets, strict=True):
            if text is None:
                self._refuse(row, BadLine(f"has null under `{self.reading.fields[0]}`"))
            elif not (all_valid or _is_utf8(pa.array([text]))):
                self._refuse(row, BadLine("is not UTF-8 text"))
            elif self._admit(subset):
                yield row, text, subset

    def _subsets(self) -> list[str | None]:
        names = self.rows.schema.names
        if SUBSET_KEY in names:
            return [subset_in(row) for row in self.rows.select([SUBSET_KEY]).to_pylist()]
        if "meta" in names:
            return [subset_in(meta) for meta in self.rows["meta"].to_pylist()]
        return [None] * len(self.lines)


def _is_utf8(texts: pa.Array) -> bool:
    try:
        texts.cast(pa.large_string())
    except pa.ArrowInvalid:
        return False
    return True


def _is_text(stored: pa.DataType) -> bool:
    return (stored.value_type if pa.types.is_dictionary(stored) else stored) in _TEXT_TYPES


@cache
def _holds_json(stored: pa.DataType) -> bool:
    """`datasets` stores each turn as JSON where the turns' keys differ, as with tool calls."""
    return "extension<arrow.json>" in str(stored)


def _value(column: pa.Array, row: int) -> Any:
    try:
        value = column[row].as_py(maps_as_pydicts="strict")
    except KeyError:  # A map that has a key twice.
        value = [list(pair) for pair in column[row].as_py()]
    except UnicodeDecodeError:
        raise
    except (OverflowError, ValueError):  # A time that Python cannot hold.
        return None
    return _at_json(value, column.type, json.loads)


def _cell(value: Any, stored: pa.DataType) -> pa.Array:
    if not _holds_json(stored):
        return pa.array([value], stored)
    written = _at_json(value, stored, lambda item: json.dumps(item, ensure_ascii=False))
    return pa.array([written]).cast(stored)


def _at_json(value: Any, stored: pa.DataType, convert: Callable[[Any], Any]) -> Any:
    """The value, converted in each place where the type says JSON."""
    if value is None or not _holds_json(stored):
        return value
    if isinstance(stored, pa.JsonType):
        return convert(value)
    if pa.types.is_struct(stored):
        return {key: _at_json(item, stored.field(key).type, convert) for key, item in value.items()}
    return [_at_json(item, stored.field(0).type, convert) for item in value]


@contextmanager
def refusing_damage(path: Path, what: str = "a file") -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError, EOFError):
        raise InputError(
            f"{path} is {what} that is cut short or damaged. Copy or download it again."
        ) from None


def columns_to_read(
    path: Path, schema: pa.Schema, reading: Reading, *, all_fields: bool
) -> list[str]:
    if reading.text_field == ALL_FIELDS:
        return list(schema.names)
    for name in reading.fields:
        if schema.names.count(name) != 1:
            advice = keys_advice(schema.names, "columns")
            raise InputError(f"{path} needs one column `{name}`. {advice}.")
        stored = schema.field(name).type
        if len(reading.fields) == 1 and not (
            _is_text(stored) or pa.types.is_nested(stored) or _holds_json(stored)
        ):
            raise InputError(
                f"{path} holds {stored} in column `{name}`, not text. "
                "Name the column with the text as the corpus's `text_field`."
            )
    wanted = {*reading.fields, "meta", SUBSET_KEY}
    return [name for name in schema.names if all_fields or name in wanted]


def edited_rows(edited: Edited) -> list[pa.RecordBatch]:
    """The runs of rows that stay, with the batch's schema. There is at least one."""
    batch, values, dropped = edited
    assert isinstance(batch, ArrowBatch)
    rows = batch.rows
    for name in {name for fields in values.values() for name in fields}:
        new = {n - batch.lines.start: row[name] for n, row in values.items() if name in row}
        place = rows.schema.get_field_index(name)
        rows = rows.set_column(place, rows.schema.field(place), _with_cells(rows[name], new))
    return [rows.slice(*run) for run in _kept_runs(batch.lines, dropped)] or [rows.slice(0, 0)]


def _with_cells(column: pa.Array, new: dict[int, Any]) -> pa.Array:
    if not _is_text(column.type):
        return pa.concat_arrays(
            _cell(new[row], column.type) if row in new else column.slice(row, 1)
            for row in range(len(column))
        )
    texts = column.cast(pa.large_binary()).to_pylist()
    for row, text in new.items():
        texts[row] = text.encode()
    # A view, because a cast would refuse the bytes of a bad row, which is kept as it is.
    changed = pa.array(texts, pa.large_binary()).view(pa.large_string())
    if pa.types.is_dictionary(column.type):
        changed = changed.dictionary_encode()
    return changed.cast(column.type)


def _kept_runs(numbers: range, drop: Container[int]) -> list[tuple[int, int]]:
    """Offsets and lengths. Slices work for every type of column, which `filter` does not."""
    cuts = [-1, *(index for index, number in enumerate(numbers) if number in drop), len(numbers)]
    return [(a + 1, b - a - 1) for a, b in pairwise(cuts) if b > a + 1]
