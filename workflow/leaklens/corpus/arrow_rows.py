"""Documents from Arrow's record batches, which Parquet and Arrow files both give."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from leaklens.base import InputError, limits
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
from leaklens.corpus.reading import ALL_FIELDS, Reading

_LENGTH = re.compile(r"\d+;")
_TEXT_TYPES = (
    *(pa.string(), pa.large_string(), pa.string_view()),
    *(pa.binary(), pa.large_binary(), pa.binary_view(), pa.null()),
)


class ArrowBatch(Batch):
    """A run of rows of a Parquet or Arrow file."""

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

    def stored(self, line: int) -> dict[str, Any]:
        return {name: values[line - self.lines.start] for name, values in self._stored.items()}

    @cached_property
    def _stored(self) -> dict[str, list[Any]]:
        columns = zip(self.rows.schema.names, self.rows.columns, strict=True)
        return {name: _python_values(column) for name, column in columns}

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
        with refusing_arrow_damage(self.path):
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
    """Whether a type is JSON, or holds some.

    `datasets` stores each turn as JSON where the turns' keys differ, as with tool calls.
    """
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
    return _array([_at_json(value, stored, _as_json)], stored)


def _as_json(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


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
def refusing_arrow_damage(path: Path, what: str = "a file") -> Iterator[None]:
    """Turn Arrow's errors within a block into one that calls the file damaged."""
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
    """Choose the columns to read, and refuse a table that lacks its text's."""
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
    """The rows that stay, with the batch's schema, in buffers that hold nothing else.

    A slice or a view would bring along the bytes of the rows and the texts that were taken out.
    """
    batch, values, dropped, outside = edited
    assert isinstance(batch, ArrowBatch)
    kept = [line for line in batch.lines if line not in dropped]
    places = pa.array([line - batch.lines.start for line in kept], pa.int64())
    columns = []
    for name, column in zip(batch.rows.schema.names, batch.rows.columns, strict=True):
        new = {
            at: values[line][name] for at, line in enumerate(kept) if name in values.get(line, ())
        }
        columns.append(_rebuilt(column, places, new, outside))
    return [pa.RecordBatch.from_arrays(columns, schema=batch.rows.schema)]


def edited_schema(schema: pa.Schema, outside: Callable[[str], str]) -> pa.Schema:
    """Make the schema of a copy, with `outside` applied to its metadata.

    Metadata that changes is left out unless it is JSON: it may state its own lengths.
    """

    def metadata(given: Mapping[bytes, bytes] | None) -> dict[bytes, bytes]:
        texts = {
            key: value.decode(errors="surrogateescape") for key, value in (given or {}).items()
        }
        # Lengths and numbers run into the words of polars' list of categories.
        return {
            key: (outside(text) if is_json else text).encode(errors="surrogateescape")
            for key, text in texts.items()
            if (is_json := text.startswith("{")) or outside(bare := _LENGTH.sub(" ", text)) == bare
        }

    fields = [one.with_metadata(metadata(one.metadata)) if one.metadata else one for one in schema]
    return pa.schema(fields, metadata(schema.metadata) or None)


def has_dictionary(stored: pa.DataType) -> bool:
    """Whether a type is dictionary-encoded, or holds such a type."""
    return "dictionary<" in str(stored)


def without_views(stored: pa.DataType) -> pa.DataType:
    """A type with no string views in its dictionaries, which Arrow can then merge."""
    if not has_dictionary(stored):
        return stored
    if pa.types.is_dictionary(stored):
        values = pa.large_string() if stored.value_type == pa.string_view() else stored.value_type
        return pa.dictionary(stored.index_type, values, stored.ordered)
    if pa.types.is_struct(stored):
        return pa.struct([field.with_type(without_views(field.type)) for field in stored])
    return pa.large_list(without_views(stored.field(0).type))


def _rebuilt(
    column: pa.Array, places: pa.Array, new: dict[int, Any], outside: Callable[[str], str]
) -> pa.Array:
    stored = column.type
    if not (has_dictionary(stored) or "_view" in str(stored) or _is_text(stored)):
        changed = (_cell(value, stored) for value in new.values())
        order = places.to_pylist()
        for number, at in enumerate(new):
            order[at] = len(column) + number
        return pa.concat_arrays([column, *changed]).take(pa.array(order, pa.int64()))
    old = _python_values(column)
    cells = [new.get(at, old[place]) for at, place in enumerate(places.to_pylist())]
    if not (pa.types.is_dictionary(stored) and stored.ordered):
        return _array(cells, stored)
    # The order of such categories is data too.
    ranked = _python_values(column.dictionary)
    return _encoded(
        cells, stored, [one for one in ranked if outside(_as_text(one)) == _as_text(one)]
    )


def _array(cells: list[Any], stored: pa.DataType) -> pa.Array:
    """`pa.array`, also for the types that it cannot build: extensions, and dictionaries of views."""
    if pa.types.is_dictionary(stored):
        return _encoded(cells, stored, [])
    if isinstance(stored, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(stored, _array(cells, stored.storage_type))
    if _is_text(stored) and stored != pa.null():
        texts = pa.array(list(map(_as_bytes, cells)), pa.large_binary())
        # A view, because a cast would refuse the bytes of a bad row, which is kept as it is.
        return (texts.view(pa.large_string()) if "string" in str(stored) else texts).cast(stored)
    if not re.search("dictionary<|extension<", str(stored)) or pa.types.is_map(stored):
        return pa.array(cells, stored)
    absent = pa.array([cell is None for cell in cells], pa.bool_())
    if pa.types.is_struct(stored):
        members = [_array([c and c.get(one.name) for c in cells], one.type) for one in stored]
        return pa.StructArray.from_arrays(members, fields=list(stored), mask=absent)
    items = _array([item for cell in cells for item in cell or ()], stored.value_type)
    offsets = pa.array([0, *accumulate(len(cell or ()) for cell in cells)], pa.int64())
    return pa.LargeListArray.from_arrays(offsets, items, mask=absent).cast(stored)


def _encoded(cells: list[Any], stored: pa.DataType, first: list[Any]) -> pa.Array:
    entries = dict.fromkeys(_as_bytes(one) for one in (*first, *cells) if one is not None)
    numbers = {entry: number for number, entry in enumerate(entries)}
    indices = pa.array([numbers.get(_as_bytes(cell)) for cell in cells], stored.index_type)
    dictionary = _array([*entries], stored.value_type)
    return pa.DictionaryArray.from_arrays(indices, dictionary, ordered=stored.ordered)


def _as_bytes(cell: Any) -> Any:
    return cell.encode() if isinstance(cell, str) else cell


def _as_text(cell: Any) -> str:
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def _python_values(column: pa.Array) -> list[Any]:
    """Convert a column to Python's values.

    A text that is no UTF-8 comes as bytes, and a time that Python cannot hold as None.
    """
    with suppress(ValueError, OverflowError):
        return list(column.to_pylist())
    if _is_text(column.type):
        return list(column.cast(pa.large_binary()).to_pylist())
    return [None] * len(column) if pa.types.is_temporal(column.type) else list(column.to_pylist())
