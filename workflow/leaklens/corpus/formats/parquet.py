"""Parquet."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from leaklens.corpus.batch import Batch, Edited
from leaklens.corpus.formats import OpenShard, ShardFormat

# A footer gives sizes after dictionary encoding, which understates repeated texts.
_MOST_ROWS = 1024
_ROW_GROUP_BYTES = 2**26


class Parquet(ShardFormat):
    """Parquet files, with a document in each row."""

    suffixes = (".parquet",)
    signature = b"PAR1"
    is_streamed = False

    def batches(self, shard: OpenShard, after_line: int) -> Iterator[Batch]:
        """Yield the batches, read page by page however large the row groups are."""
        import pyarrow.parquet as pq

        from leaklens.corpus.arrow_rows import ArrowBatch, columns_to_read, refusing_arrow_damage

        path, reading, file = shard.path, shard.reading, shard.seekable()
        with refusing_arrow_damage(path, "a Parquet file"):
            table = pq.ParquetFile(
                file, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True
            )
            columns = columns_to_read(
                path, table.schema_arrow, reading, all_fields=shard.all_fields
            )
            first_row = 1
            for index in range(table.num_row_groups):
                group = table.metadata.row_group(index)
                if first_row + group.num_rows - 1 <= after_line:
                    first_row += group.num_rows
                    continue
                fitting = shard.batch_bytes * group.num_rows // max(group.total_byte_size, 1)
                for rows in table.iter_batches(
                    min(max(fitting, 1), _MOST_ROWS), [index], columns, use_threads=False
                ):
                    done = max(after_line + 1 - first_row, 0)
                    if done < len(rows):
                        yield ArrowBatch(path, reading, first_row + done, rows.slice(done))
                    first_row += len(rows)
            if first_row - 1 != table.metadata.num_rows:
                raise EOFError

    def write(self, source: Path, edits: Iterable[Edited], target: BinaryIO) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        from leaklens.corpus.arrow_rows import edited_rows, edited_schema

        writer, waiting, size = None, [], 0
        for edited in edits:
            (rows,) = edited_rows(edited)
            writer = writer or pq.ParquetWriter(
                target, edited_schema(rows.schema, edited.outside), compression="zstd"
            )
            waiting.append(rows)
            size += rows.nbytes
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(waiting))
                waiting, size = [], 0
        with writer or pq.ParquetWriter(target, pq.read_schema(source)) as last:
            last.write_table(pa.Table.from_batches(waiting, last.schema))


FORMAT = Parquet()
