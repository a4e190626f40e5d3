"""Names of the first release. The reader is in `formats/parquet.py`."""

from leaklens.corpus.arrow_rows import ArrowBatch as ParquetBatch
from leaklens.corpus.formats.parquet import parquet_batches

__all__ = ["ParquetBatch", "parquet_batches"]
