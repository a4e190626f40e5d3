"""A name of the first release. The writer is in `corpus/formats/parquet.py`."""

from collections.abc import Container, Iterable
from pathlib import Path
from typing import BinaryIO

from leaklens.corpus.batch import Batch, Edited
from leaklens.corpus.formats.parquet import FORMAT


def copy_rows(
    source: Path,
    target: BinaryIO,
    text_field: str,
    batches: Iterable[tuple[Batch, dict[int, str]]],
    drop: Container[int],
) -> None:
    edits = (
        Edited(batch, {row: {text_field: text} for row, text in texts.items()}, drop)
        for batch, texts in batches
    )
    FORMAT.write(source, edits, target)
