"""Files of token ids, which a corpus's `tokenizer` turns back into text."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from leaklens.base import InputError
from leaklens.corpus.batch import Batch, Edited
from leaklens.corpus.formats import OpenShard, ShardFormat
from leaklens.corpus.reading import Reading
from leaklens.corpus.token_names import RANGE_SUFFIX

NOT_WRITTEN = (
    "holds token ids, and other text would need tokenizing as your own pipeline does it. "
    "Make the copy from the text, and tokenize that."
)


class Tokens(ShardFormat):
    """Files of token ids. They are read as text, and never copied."""

    suffixes = (".bin", ".npy", ".ds", RANGE_SUFFIX)
    signature = rb"(?!)"  # Matches nothing: ids can begin with any bytes.
    is_streamed = False

    def batches(self, shard: OpenShard, after_line: int) -> Iterator[Batch]:
        from leaklens.corpus.token_batches import token_batches

        if shard.reading.tokenizer is None:
            raise InputError(f"{shard.path} looks like token ids. Set the corpus's `tokenizer`.")
        shard.seekable()
        return token_batches(shard, shard.reading.tokenizer, after_line)

    def write(self, source: Path, edits: Iterable[Edited], target: BinaryIO) -> None:
        raise InputError(f"{source} {NOT_WRITTEN}")

    def belongs(self, path: Path, reading: Reading) -> bool:
        return reading.tokenizer is not None


FORMAT = Tokens()
