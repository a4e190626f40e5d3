"""JSON Lines: an object, or a list of turns, on each line."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from leaklens.base import InputError
from leaklens.corpus.batch import Batch, Edited
from leaklens.corpus.formats import OpenShard, ShardFormat
from leaklens.corpus.json_lines import JsonBatch, edited_objects, whole_lines
from leaklens.corpus.reading import Reading
from leaklens.corpus.streams import content_head

LISTS_ON_LINES = (
    rb'(?:\xef\xbb\xbf)?\s*\[ *[{"]'
    # A second list on the next line. Of a line too long to see that, its first key must tell.
    rb'(?:[^\n]*\][ \t\r]*\n\s*\[| *"(?:role|from)": ?"(?:system|user|human)", ?"(?:content|value)"'
    rb"[^\n]*\s*\Z)"
)
_OTHER_JSON = {
    rb"\xff\xfe|\xfe\xff|\0\0\xfe\xff|\0{1,3}[{\[]|[{\[]\0": "UTF-16 or UTF-32 text. Save it as UTF-8.",
    rb"(\xef\xbb\xbf)?\s*\{[ \t\r]*\n": (
        "indented JSON, and neither an array of records nor JSON Lines. Save one record on each "
        "line, for example with `jq -c`."
    ),
}


class JsonLines(ShardFormat):
    """A JSON value on each line, as in the Pile."""

    suffixes = (".jsonl", ".ndjson", ".json")
    signature = rb'(?:\xef\xbb\xbf)?\s*\{ *"|' + LISTS_ON_LINES

    def batches(self, shard: OpenShard, after_line: int) -> Iterator[Batch]:
        head = content_head(shard.path)
        for signature, what in _OTHER_JSON.items():
            if re.match(signature, head):
                raise InputError(f"{shard.path} is {what}")
        lines = whole_lines(shard.path, shard.chunks())
        return JsonBatch.of_runs(shard.path, shard.reading, lines, after_line)

    def write(self, source: Path, edits: Iterable[Edited], target: BinaryIO) -> None:
        written = sum(
            target.write(b"".join(line + b"\n" for line in edited_objects(edited)))
            for edited in edits
        )
        if not written:
            target.write(b"\n" * 1024)  # Too short a blank file is taken for a failed copy.

    def belongs(self, path: Path, reading: Reading) -> bool:
        """Whether a file holds documents. Settings and statistics are .json too."""
        if path.suffix.lower() != ".json":
            return True
        head = content_head(path)
        has_field = any(f'"{name}"'.encode() in head for name in reading.fields)
        return has_field and not any(re.match(other, head) for other in _OTHER_JSON)


FORMAT = JsonLines()
