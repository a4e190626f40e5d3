"""Documents from JSON objects, one a line."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import msgspec

from leaklens.base import limits
from leaklens.base.text import without_surrogates
from leaklens.corpus.batch import (
    WRITTEN,
    BadLine,
    Batch,
    Document,
    Edited,
    Encoded,
    Tally,
    subset_in,
    too_long,
)
from leaklens.corpus.conversations import unescaped
from leaklens.corpus.reading import ALL_FIELDS, Reading

Line = bytes | memoryview

_BARE_TURNS = "messages"
"""The field that a record is given if it is only a list of turns."""
_QUOTE = ord('"')
_unquote = msgspec.json.Decoder(str).decode
_raw_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class _Meta(msgspec.Struct, gc=False):
    pile_set_name: str | None = None


@cache
def _decoder(text_field: str, *default: None) -> msgspec.json.Decoder[Any]:
    """Takes a record's text as raw JSON. With a default, the text may be absent."""
    fields: list[Any] = [("text", msgspec.Raw, *default), ("meta", _Meta | str | None, None)]
    names = {"text": text_field, "meta": "" if text_field == "meta" else "meta"}
    return msgspec.json.Decoder(msgspec.defstruct("Record", fields, rename=names, gc=False))


class JsonBatch(Batch):
    """A run of records in JSON, each kept as its bytes until it is read."""

    def __init__(self, path: Path, reading: Reading, first_line: int, data: list[Line]) -> None:
        super().__init__(path, reading, first_line, len(data))
        self.data = data
        self._rests: list[bytes] | None = None

    @classmethod
    def of_runs(
        cls, path: Path, reading: Reading, runs: Iterable[list[Line]], after_line: int
    ) -> Iterator[Self]:
        """Yield a batch for each run of a file's records, from after `after_line`."""
        first = 1
        for records in runs:
            done = max(after_line + 1 - first, 0)
            if done < len(records):
                yield cls(path, reading, first + done, records[done:])
            first += len(records)

    def documents(self) -> list[Document]:
        documents = [Document(*found) for found in self._parse(quoted=False)]
        self.tally.characters = sum(len(document.text) for document in documents)
        return documents

    def encoded(self) -> Encoded:
        found = list(self._parse(quoted=True))
        return Encoded([line for line, _, _ in found], [text for _, text, _ in found], quoted=True)

    def text_starts(self) -> list[int] | None:
        """Where each line's text begins, if it is the first field in all, as in the Pile.

        A reader that takes those strings itself has the rest checked by `accept_rests`.
        """
        if self.reading.subsets is not None or not self.reading.is_one_text:
            return None
        key = re.escape(msgspec.json.encode(self.reading.fields[0]))
        openings = map(re.compile(rb'\{%b: ?"' % key).match, self.data)
        starts = [opening.end() for opening in openings if opening]
        return starts if len(starts) == len(self.data) else None

    def accept_rests(self, text_ends: list[int]) -> bool:
        """Whether every line is a document, given that it holds a valid text up to there."""
        self.tally = Tally(documents=len(self.data))
        decode = _decoder(self.reading.fields[0], None).decode
        rests = Counter(bytes(line[end:]) for line, end in zip(self.data, text_ends, strict=True))
        for rest, count in rests.items():
            try:
                record = decode(b'{"":""' + rest)
            except (ValueError, RecursionError):
                return False
            if record.text is not None:  # The key stands twice, and the last one counts.
                return False
            if (subset := _subset(record.meta)) is not None:
                self.tally.subsets[subset] += count
        self._rests = list(rests)
        return True

    def unread_text(self) -> str:
        if self._rests is None and self.reading.is_one_text:
            with suppress(ValueError, RecursionError):
                self._rests = [
                    b':"%b":%b}' % (name.encode(), value)
                    for line in self.data
                    for name, value in _raw_fields(line).items()
                    if name != self.reading.text_field or memoryview(value)[0] != _QUOTE
                ]
        if self._rests is None:
            return super().unread_text()
        # Twice, for a field that holds JSON in a string.
        return unescaped(unescaped(b"\n".join(self._rests).decode(errors="replace")))

    def record(self, line: int) -> dict[str, Any]:
        return self._record(self.data[line - self.lines.start], "replace")

    def stored(self, line: int) -> dict[str, Any]:
        return {WRITTEN: str(self.data[line - self.lines.start], "utf-8", "surrogateescape")}

    def rearranged(self, rows: Sequence[int | dict[str, Any]]) -> Batch:
        first = next((bytes(line) for line in self.data if bytes(line).strip()), b"")
        first = first.removeprefix(b"\xef\xbb\xbf")
        indent = first[: len(first) - len(first.lstrip())]
        end = b"\r" if first.endswith(b"\r") else b""

        def written(record: dict[str, Any]) -> bytes:
            value = record.get(_BARE_TURNS, record) if first.lstrip()[:1] == b"[" else record
            return indent + json.dumps(value).encode() + end

        start = self.lines.start
        data = [self.data[row - start] if isinstance(row, int) else written(row) for row in rows]
        return JsonBatch(self.path, self.reading, start, data)

    def _record(self, line: Line, errors: str) -> dict[str, Any]:
        try:
            record = msgspec.json.decode(line)
        except (ValueError, RecursionError):
            record = _parse_leniently(line, errors)
        if isinstance(record, list) and self.reading.text_field in (ALL_FIELDS, _BARE_TURNS):
            return {_BARE_TURNS: record}
        if not isinstance(record, dict):
            raise BadLine("is not a JSON object")
        for name in self.reading.fields:
            if isinstance(text := record.get(name), str):
                record[name] = without_surrogates(text)
        return record

    def _parse(self, *, quoted: bool) -> Iterator[tuple[int, Any, str | None]]:
        self.tally = Tally()
        decode = _decoder(self.reading.fields[0]).decode
        is_one_string = self.reading.is_one_text
        for number, line in zip(self.lines, self.data, strict=True):
            text = None
            try:
                if is_one_string:
                    record = decode(line)
                    text, subset = record.text, _subset(record.meta)
                    # A text that stays quoted is checked later, unless its subset is not read.
                    if not quoted or memoryview(text)[0] != _QUOTE:
                        text = _unquote(text)
                    elif self.reading.subsets and subset not in self.reading.subsets:
                        str(text, "utf-8")
            except (ValueError, RecursionError):
                text = None
            if text is None:
                if not bytes(line).strip(b"\xef\xbb\xbf \t\r"):
                    continue
                try:
                    text, subset = self._text_of_any(line)
                except BadLine as problem:
                    self._refuse(number, problem)
                    continue
                text = msgspec.json.encode(text) if quoted else text
            if self._admit(subset):
                yield number, text, subset

    def _text_of_any(self, line: Line) -> tuple[str, str | None]:
        record = self._record(line, "strict")
        return self._text(record), subset_in(record.get("meta"))


def _subset(meta: _Meta | str | None) -> str | None:
    return meta.pile_set_name if isinstance(meta, _Meta) else subset_in(meta)


def _parse_leniently(line: Line, errors: str) -> object:
    """Read what msgspec refuses and Python writes (lone surrogates, NaN), or name the fault."""
    try:
        return json.loads(str(line, "utf-8-sig", errors))
    except UnicodeDecodeError:
        raise BadLine("is not UTF-8 text") from None
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and error.doc[error.pos] == "{":
            raise BadLine("holds several JSON objects; each must end with a line feed") from None
        raise BadLine(f"is not valid JSON (at character {error.pos + 1})") from None
    except (ValueError, RecursionError):
        raise BadLine("holds JSON that is nested too deeply, or a number too long") from None


def whole_lines(path: Path, chunks: Iterable[bytes]) -> Iterator[list[Line]]:
    """The lines that end in each chunk. Lines end at a line feed only, which is left out."""
    open_line = bytearray()
    count = 0
    for chunk in chunks:
        view, end = memoryview(chunk), chunk.find(b"\n")
        open_line += view if end < 0 else view[:end]
        if len(open_line) > limits.MAX_DOCUMENT_BYTES:
            raise too_long(path, f"line {count + 1}")
        if end < 0:
            continue
        lines: list[Line] = [memoryview(open_line)]
        start = end + 1
        while (end := chunk.find(b"\n", start)) >= 0:
            lines.append(view[start:end])
            start = end + 1
        open_line = bytearray(view[start:])
        count += len(lines)
        yield lines
    if open_line:
        yield [memoryview(open_line)]


def edited_objects(edited: Edited) -> Iterator[bytes]:
    """Each line that stays: byte for byte, or as it is written anew."""
    batch, values, dropped, _ = edited
    assert isinstance(batch, JsonBatch)
    for number, line in zip(batch.lines, batch.data, strict=True):
        if number in values:
            yield values[number][WRITTEN].encode(errors="surrogateescape")
        elif number not in dropped:
            yield bytes(line)
