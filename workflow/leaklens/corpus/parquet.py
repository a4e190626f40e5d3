"""Documents from Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from leaklens import limits
from leaklens.config.reading import Reading
from leaklens.corpus.batch import SUBSET_KEY, BadLine, Batch, Document, Encoded, Tally, subset_in
from leaklens.errors import InputError

_TEXT_TYPES = (
    *(pa.string(), pa.large_string(), pa.string_view()),
    *(pa.binary(), pa.large_binary(), pa.binary_view(), pa.null()),
)
# A footer gives sizes after dictionary encoding, which understates repeated texts.
_MOST_ROWS = 1024


class ParquetBatch(Batch):
    unit = "row"

    def __init__(self, path: Path, reading: Reading, first_row: int, rows: pa.RecordBatch) -> None:
        super().__init__(path, reading, first_row, len(rows))
        self.rows = rows

    def documents(self) -> list[Document]:
        documents = [Document(row, text.decode(), subset) for row, text, subset in self._parse()]
        self.tally.characters = sum(len(document.text) for document in documents)
        return documents

    def encoded(self) -> Encoded:
        found = list(self._parse())
        return Encoded([row for row, _, _ in found], [text for _, text, _ in found], quoted=False)

    def records(self) -> Iterator[dict[str, Any]]:
        others = self.rows.drop_columns(self.reading.text_field).to_pylist()
        for document in self.documents():
            fields = others[document.line - self.lines.start] if others else {}
            yield {self.reading.text_field: document.text, **fields}

    def _parse(self) -> Iterator[tuple[int, bytes, str | None]]:
        self.tally = Tally()
        with _refusing_damage(self.path):
            texts = self.rows[self.reading.text_field].cast(pa.large_binary())
            subsets = self._subsets()
        if (pc.max(pc.binary_length(texts)).as_py() or 0) > limits.MAX_DOCUMENT_BYTES:
            row = self.lines[pc.sort_indices(pc.binary_length(texts).fill_null(0))[-1].as_py()]
            raise InputError(
                f"{self.path}, row {row} is longer than {limits.MAX_DOCUMENT_BYTES:,} bytes, "
                "the limit for one document. Split it."
            )
        all_valid = _is_utf8(texts)
        for row, text, subset in zip(self.lines, texts.to_pylist(), subsets, strict=True):
            if text is None:
                self._refuse(row, BadLine(f"has null under `{self.reading.text_field}`"))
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


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeDecodeError, EOFError):
        raise InputError(
            f"{path} is a Parquet file that is cut short or damaged. Copy or download it again."
        ) from None


def parquet_batches(
    path: Path, reading: Reading, file: BinaryIO, size: int, after_row: int, *, all_fields: bool
) -> Iterator[ParquetBatch]:
    """Batches of about `size` bytes, read page by page however large the row groups are."""
    with _refusing_damage(path):
        table = pq.ParquetFile(
            file, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True
        )
        _check_text_column(path, table.schema_arrow, reading.text_field)
        wanted = {reading.text_field, "meta", SUBSET_KEY}
        columns = [name for name in table.schema_arrow.names if all_fields or name in wanted]
        first_row = 1
        for index in range(table.num_row_groups):
            group = table.metadata.row_group(index)
            if first_row + group.num_rows - 1 <= after_row:
                first_row += group.num_rows
                continue
            fitting = size * group.num_rows // max(group.total_byte_size, 1)
            for rows in table.iter_batches(
                min(max(fitting, 1), _MOST_ROWS), [index], columns, use_threads=False
            ):
                done = max(after_row + 1 - first_row, 0)
                if done < len(rows):
                    yield ParquetBatch(path, reading, first_row + done, rows.slice(done))
                first_row += len(rows)
        if first_row - 1 != table.metadata.num_rows:
            raise EOFError


def _check_text_column(path: Path, schema: pa.Schema, text_field: str) -> None:
    if schema.names.count(text_field) != 1:
        raise InputError(
            f"{path} needs one column `{text_field}`, and has {', '.join(schema.names[:20])}. "
            "Name the one with the text as the corpus's `text_field`."
        )
    stored = schema.field(text_field).type
    if (stored.value_type if pa.types.is_dictionary(stored) else stored) not in _TEXT_TYPES:
        raise InputError(
            f"{path} holds {stored} in column `{text_field}`, not text. "
            "Name the column with the text as the corpus's `text_field`."
        )
