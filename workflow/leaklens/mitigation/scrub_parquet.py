"""Copy a Parquet shard with its schema, with some texts changed and some rows left out."""

from collections.abc import Container, Iterable
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from leaklens.corpus.batch import Batch
from leaklens.corpus.parquet import ParquetBatch

_ROW_GROUP_BYTES = 2**26


def copy_rows(
    source: Path,
    target: BinaryIO,
    text_field: str,
    batches: Iterable[tuple[Batch, dict[int, str]]],
    drop: Container[int],
) -> None:
    writer, waiting, size = None, [], 0
    for batch, new_texts in batches:
        assert isinstance(batch, ParquetBatch)
        rows = _with_texts(batch.rows, text_field, batch.lines, new_texts)
        writer = writer or pq.ParquetWriter(target, rows.schema, compression="zstd")
        waiting += [rows.slice(*run) for run in _kept_runs(batch.lines, drop)]
        size += rows.nbytes
        if size >= _ROW_GROUP_BYTES:
            writer.write_table(pa.Table.from_batches(waiting, rows.schema))
            waiting, size = [], 0
    with writer or pq.ParquetWriter(target, pq.read_schema(source)) as last:
        last.write_table(pa.Table.from_batches(waiting, last.schema))


def _with_texts(
    rows: pa.RecordBatch, text_field: str, numbers: range, new_texts: dict[int, str]
) -> pa.RecordBatch:
    if not new_texts:
        return rows
    texts = rows[text_field].cast(pa.large_binary()).to_pylist()
    for number, text in new_texts.items():
        texts[number - numbers.start] = text.encode()
    place = rows.schema.get_field_index(text_field)
    field = rows.schema.field(place)
    # A view, because a cast would refuse the bytes of a bad row, which is kept as it is.
    column = pa.array(texts, pa.large_binary()).view(pa.large_string())
    if pa.types.is_dictionary(field.type):
        column = column.dictionary_encode()
    return rows.set_column(place, field, column.cast(field.type))


def _kept_runs(numbers: range, drop: Container[int]) -> list[tuple[int, int]]:
    """Offsets and lengths. Slices work for every type of column, which `filter` does not."""
    cuts = [-1, *(index for index, number in enumerate(numbers) if number in drop), len(numbers)]
    return [(a + 1, b - a - 1) for a, b in pairwise(cuts) if b > a + 1]
