"""Arrow files and streams, and the folders of them that `datasets` writes with `save_to_disk`."""

import io
import json
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

from leaklens.base import InputError
from leaklens.base.storage import replacing
from leaklens.corpus.batch import Batch, Edited
from leaklens.corpus.formats import OpenShard, ShardFormat
from leaklens.corpus.reading import Reading

_FILE_MAGIC = b"ARROW1"
_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


class Arrow(ShardFormat):
    """Arrow's files and streams, with a document in each row."""

    suffixes = (".arrow", ".feather")
    signature = _FILE_MAGIC + rb"|\xff\xff\xff\xff"
    is_streamed = False
    companions = ("state.json", "dataset_info.json", "dataset_dict.json")

    def batches(self, shard: OpenShard, after_line: int) -> Iterator[Batch]:
        from leaklens.corpus.arrow_rows import ArrowBatch, columns_to_read, refusing_arrow_damage

        path, reading, file = shard.path, shard.reading, shard.seekable()
        with refusing_arrow_damage(path, "an Arrow file"):
            _, schema, stored = _open(file)
            columns = columns_to_read(path, schema, reading, all_fields=shard.all_fields)
            first_row = 1
            for rows in stored:
                rows = rows.select(columns)
                rows.validate(full=True)  # Nothing else checks the offsets.
                step = max(shard.batch_bytes * len(rows) // max(rows.nbytes, 1), 1)
                for start in range(max(after_line + 1 - first_row, 0), len(rows), step):
                    yield ArrowBatch(path, reading, first_row + start, rows.slice(start, step))
                first_row += len(rows)

    def write(self, source: Path, edits: Iterable[Edited], target: BinaryIO) -> None:
        import pyarrow as pa

        from leaklens.corpus.arrow_rows import (
            edited_rows,
            edited_schema,
            has_dictionary,
            refusing_arrow_damage,
        )

        with source.open("rb") as file, refusing_arrow_damage(source, "an Arrow file"):
            new_writer, schema, _ = _open(file)
        first = list(islice(edits := iter(edits), 1))
        schema = edited_schema(schema, first[0].outside) if first else schema
        batches: Iterator[Any] = (
            rows for edited in chain(first, edits) for rows in edited_rows(edited)
        )
        if new_writer is pa.ipc.new_file and any(map(has_dictionary, schema.types)):
            batches = _with_one_dictionary(batches, schema, Path(target.name).parent)
        with new_writer(target, schema) as writer:
            for rows in batches:
                writer.write_batch(rows)

    def belongs(self, path: Path, reading: Reading) -> bool:
        """Whether the dataset's state.json lists this file, if there is one.

        `Dataset.map` leaves its cache beside the data, which would then count twice.
        """
        try:
            state = json.loads(path.with_name("state.json").read_bytes())
            listed = [file["filename"] for file in state["_data_files"]]
        except (OSError, ValueError, LookupError, TypeError):
            return True
        if absent := [name for name in listed if not path.with_name(name).exists()]:
            raise InputError(
                f"{path.parent} lacks {absent[0]}, which its state.json lists. Copy it again."
            )
        return path.name in listed

    def publish(self, copy: Path, original: Path, folder: Path, name: str) -> None:
        """Put a copy into the corpus's folder, with the files that `load_from_disk` needs."""
        super().publish(copy, original, folder, name)
        for inner, source in zip(Path(name).parents, original.absolute().parents, strict=False):
            for companion in self.companions:
                if (source / companion).is_file():
                    with replacing(folder / inner / companion, private=True) as partial:
                        partial.write_bytes((source / companion).read_bytes())


def _with_one_dictionary(batches: Iterable[Any], schema: Any, folder: Path) -> Iterator[Any]:
    """Give all batches one dictionary for each column, as an Arrow file must have.

    The batches wait in a temporary file until it is known.
    """
    import pyarrow as pa

    from leaklens.corpus.arrow_rows import without_views

    plain = pa.schema([field.with_type(without_views(field.type)) for field in schema])
    with tempfile.NamedTemporaryFile(dir=folder) as spool:
        with pa.ipc.new_stream(spool.name, plain) as writer:
            for rows in batches:
                writer.write_batch(rows.cast(plain))
        table = pa.ipc.open_stream(pa.memory_map(spool.name)).read_all().unify_dictionaries()
        shared: dict[int, Any] = {}

        def restored(column: Any, at: int) -> Any:
            stored = schema.types[at]
            if not pa.types.is_dictionary(stored):
                return column.cast(stored)
            if at not in shared:  # The same object each time, or the writer compares them all.
                shared[at] = column.dictionary.cast(stored.value_type)
            return pa.DictionaryArray.from_arrays(
                column.indices, shared[at], ordered=stored.ordered
            )

        for rows in table.to_batches():
            yield pa.record_batch([*map(restored, rows.columns, range(len(schema)))], schema=schema)


def _open(file: BinaryIO) -> tuple[Any, Any, Iterator[Any]]:
    """The writer of the same layout, the schema, and the record batches."""
    import pyarrow as pa

    if file.read(len(_FILE_MAGIC)) == _FILE_MAGIC:
        table = pa.ipc.open_file(file)
        return pa.ipc.new_file, table.schema, map(table.get_batch, range(table.num_record_batches))
    # A stream that is cut between two batches reads without an error.
    file.seek(-len(_END_OF_STREAM), io.SEEK_END)
    if file.read() != _END_OF_STREAM:
        raise EOFError
    file.seek(0)
    stream = pa.ipc.open_stream(file)
    return pa.ipc.new_stream, stream.schema, iter(stream)


FORMAT = Arrow()
