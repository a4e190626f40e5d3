"""One JSON array of objects, read a few records at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from leaklens.base import InputError, limits
from leaklens.corpus.batch import Batch, Edited, too_long
from leaklens.corpus.formats import OpenShard, ShardFormat
from leaklens.corpus.formats.json_lines import LISTS_ON_LINES
from leaklens.corpus.json_lines import JsonBatch, Line, edited_objects

_SPACE = re.compile(r"[ \t\r\n]*")
_decode = json.JSONDecoder(parse_int=str, strict=False).raw_decode
# A fault this near to the end of what was read may be a word or an escape that is cut in two.
_LONGEST_TOKEN = 16


class _Records(JsonBatch):
    unit = "record"


class JsonArray(ShardFormat):
    """One JSON array, with a document in each element."""

    suffixes = ()  # It shares .json with JSON Lines.
    signature = rb"(?!%b)(?:\xef\xbb\xbf)?\s*\[\s*(?:\[\s*)?(?:\{|\]\s*\Z)" % LISTS_ON_LINES

    def batches(self, shard: OpenShard, after_line: int) -> Iterator[Batch]:
        records = _elements(shard.path, shard.chunks())
        return _Records.of_runs(shard.path, shard.reading, records, after_line)

    def write(self, source: Path, edits: Iterable[Edited], target: BinaryIO) -> None:
        target.write(b"[")
        comma = b""
        for edited in edits:
            if records := b",".join(edited_objects(edited)):
                target.write(comma + records)
                comma = b","
        target.write(b"\n]\n")


def _elements(path: Path, chunks: Iterator[bytes]) -> Iterator[list[Line]]:
    """The elements that end in each chunk, as written, each with the white space before it."""
    # In Latin-1 a character is a byte, so places carry over. The batch checks the UTF-8.
    data, count, is_closed = b"", 0, False
    while b"[" not in data:
        data = next(chunks)
    data = data.partition(b"[")[2]
    while True:
        text, start = data.decode("latin-1"), 0
        elements: list[Line] = []
        while not is_closed and (found := _element(path, text, start, count + len(elements) + 1)):
            end, mark = found
            if end - start > limits.MAX_DOCUMENT_BYTES:
                raise too_long(path, f"record {count + len(elements) + 1}")
            if end > start:
                elements.append(memoryview(data)[start:end])
            start, is_closed = mark + 1, text[mark] == "]"
        count += len(elements)
        yield elements
        if is_closed:
            break
        pieces = [data[start:]]
        if len(pieces[0]) > limits.MAX_DOCUMENT_BYTES:
            raise too_long(path, f"record {count + 1}")
        # Twice as much each time, or a long record would be parsed again for each of its chunks.
        wanted = min(2 * len(pieces[0]), limits.MAX_DOCUMENT_BYTES)
        while sum(map(len, pieces)) <= wanted and (chunk := next(chunks, b"")):
            pieces.append(chunk)
        if len(pieces) == 1:
            raise InputError(
                f"{path} is cut short, or its record {count + 1} is not valid JSON. "
                "Copy or download it again."
            )
        data = b"".join(pieces)
    if data[start:].strip() or any(chunk.strip() for chunk in chunks):
        raise InputError(f"{path} goes on after its array's end. Give each array its own file.")


def _element(path: Path, text: str, start: int, number: int) -> tuple[int, int] | None:
    """Where the element ends, and the place of the `,` or `]` after it. None if more is needed."""
    end = mark = _after_space(text, start)
    if text.startswith("]", mark):
        return start, mark
    try:
        end = _decode(text, end)[1]
        mark = _after_space(text, end)
        if text.startswith((",", "]"), mark):
            return end, mark
    except json.JSONDecodeError as error:
        mark = len(text) if error.msg.startswith("Unterminated string") else error.pos
    except RecursionError:
        raise InputError(f"{path}, record {number} is nested too deeply. Mend it.") from None
    if mark + _LONGEST_TOKEN < len(text):
        raise InputError(
            f"{path}, record {number} is not valid JSON, so the array cannot be read past it. "
            "Mend it."
        )
    return None


def _after_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


FORMAT = JsonArray()
