"""Documents from token ids: those of a token file, and the `input_ids` of records."""

from collections.abc import Iterator
from itertools import compress, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from leaklens.base import limits
from leaklens.corpus.batch import WRITTEN, BadLine, Batch, Encoded, Tally, too_long
from leaklens.corpus.formats import OpenShard
from leaklens.corpus.reading import TOKEN_FIELD
from leaklens.corpus.token_decoding import Ids, StoredIds, TokenDecoder, decoder_named
from leaklens.corpus.token_layouts import TokenFile
from leaklens.corpus.token_names import range_of

_NO_TOKEN = -100
_ABOUT_TOKENS = ("labels", "attention_mask", "position_ids", "token_type_ids")


class _Tokens(Batch):
    unit = "document"

    def __init__(
        self, shard: OpenShard, first: int, ids: Ids, bounds: list[int], decoder: TokenDecoder
    ) -> None:
        super().__init__(shard.path, shard.reading, first, len(bounds) - 1)
        self._ids, self._bounds, self._decoder = ids, bounds, decoder
        self._texts: list[bytes] = []

    def record(self, line: int) -> dict[str, Any]:
        return {self.reading.fields[0]: self._decoded()[line - self.lines.start].decode()}

    def encoded(self) -> Encoded:
        if self.reading.subsets is not None:
            return super().encoded()
        self.tally = Tally(documents=len(self.lines))
        return Encoded(list(self.lines), self._decoded(), quoted=False)

    def stored_ids(self, line: int) -> StoredIds:
        number = line - self.lines.start
        return self._decoder.stored(self._ids[self._bounds[number] : self._bounds[number + 1]])

    def unread_text(self) -> str:
        return ""

    def _decoded(self) -> list[bytes]:
        self._texts = self._texts or self._decoder.texts(self._ids, self._bounds)
        return self._texts


def token_batches(shard: OpenShard, tokenizer: str, after_line: int) -> Iterator[Batch]:
    """Yield the documents of a token file, or of a range of one, from after `after_line`."""
    decoder, (path, part, parts) = decoder_named(tokenizer), range_of(shard.path)
    file, first = TokenFile(path, decoder, shard.reading.token_bytes), 1
    for bounds in file.documents(part, parts):
        if bounds[-1] - bounds[0] > limits.MAX_DOCUMENT_BYTES // 4:
            raise too_long(path, f"document {first}")
        if file.has_index and first + len(bounds) - 1 <= after_line + 1:
            first += len(bounds) - 1
            continue
        ids = file.read(bounds[0], bounds[-1])
        ends = [end - bounds[0] for end in bounds]
        if not file.has_index:  # A delimiter alone, as in padding, is no document.
            spans = pairwise(ends)
            ends = [0, *(b for a, b in spans if b - a > 1 or ids[a] not in decoder.delimiters)]
        done = max(after_line + 1 - first, 0)
        if done < len(ends) - 1:
            yield _Tokens(shard, first + done, ids, ends[done:], decoder)
        first += len(ends) - 1


def joins_turns(tokenizer: str, token_bytes: int | None, path: Path) -> bool:
    """Whether a token file without an index starts with documents that hold several turns."""
    file = TokenFile(range_of(path).path, decoder := decoder_named(tokenizer), token_bytes)
    bounds = next(file.documents(0, 1))
    delimiters = np.isin(file.read(0, bounds[-1]), decoder.delimiters)
    return not file.has_index and int(delimiters.sum()) >= len(bounds)


class DecodedRecords(Batch):
    """A batch of records, with the text of their `input_ids` in place of the ids."""

    def __init__(self, records: Batch, tokenizer: str) -> None:
        super().__init__(records.path, records.reading, records.lines.start, len(records.lines))
        self._records, self._decoder, self.unit = records, decoder_named(tokenizer), records.unit

    def record(self, line: int) -> dict[str, Any]:
        record = self._records.whole_record(line)
        ids = self._ids(record)
        (text,) = self._decoder.texts(ids, [0, len(ids)])
        others = {name: value for name, value in record.items() if name not in _ABOUT_TOKENS}
        return others | {TOKEN_FIELD: text.decode()}

    def stored_ids(self, line: int) -> StoredIds:
        return self._decoder.stored(self._ids(self._records.whole_record(line)))

    def _ids(self, record: dict[str, Any]) -> Ids:
        listed, mask = record.get(TOKEN_FIELD), record.get("attention_mask")
        if not isinstance(listed, list):
            raise BadLine(f"has no list `{TOKEN_FIELD}`. Set no `tokenizer` for a corpus of text")
        try:
            padded = np.fromiter(compress(listed, mask) if mask else listed, np.int64)
        except (TypeError, ValueError, OverflowError):
            raise BadLine(f"has other things than token ids under `{TOKEN_FIELD}`") from None
        ids: Ids = padded[padded != _NO_TOKEN]
        if fault := self._decoder.fault(ids):
            raise BadLine(f"{fault}. Set the corpus's `tokenizer` to the one that made it")
        return ids

    def _refuse(self, line: int, problem: BadLine) -> None:
        if self._records.stored(line).get(WRITTEN, "?").strip():  # A blank line is no bad one.
            super()._refuse(line, problem)
