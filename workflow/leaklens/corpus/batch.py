"""A run of a shard's lines, which any thread can turn into documents."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from leaklens.base import InputError, limits
from leaklens.base.text import without_controls, without_surrogates
from leaklens.corpus.conversations import Turn, text_parts, turns_of, unread_strings
from leaklens.corpus.reading import ALL_FIELDS, Reading

if TYPE_CHECKING:
    from leaklens.corpus.token_decoding import StoredIds

SUBSET_KEY = "pile_set_name"
WRITTEN = "\0"
"""In place of a field's name: the whole record as its file has it."""
_MOST_KEYS_NAMED = 20


class Document(NamedTuple):
    """The text of one record, with its place in the shard and its Pile subset."""

    line: int
    """From 1. In a table the row, in a JSON array the record, and among text files the file."""
    text: str
    subset: str | None


class Encoded(NamedTuple):
    """Documents as bytes, for a reader that needs no Python strings."""

    lines: list[int]
    texts: list[Any]
    quoted: bool
    """Each text is a JSON string whose UTF-8 is unchecked. Otherwise it is valid UTF-8."""


@dataclass
class Tally:
    """What reading some lines counted."""

    documents: int = 0
    characters: int = 0
    skipped_lines: int = 0
    first_problem: str | None = None
    subsets: Counter[str] = field(default_factory=Counter)
    """The documents of each subset, of those that are not read too."""
    keys: list[str] = field(default_factory=list)
    """Where the text has several fields: those that some record has, and a few other keys."""
    unread: dict[str, int] = field(default_factory=dict)
    """For each field that is not read, the records in which it holds what a scan looks for."""

    def add(self, later: "Tally") -> None:
        """Add the tally of the lines that follow."""
        self.documents += later.documents
        self.characters += later.characters
        self.skipped_lines += later.skipped_lines
        self.first_problem = self.first_problem or later.first_problem
        self.subsets.update(later.subsets)
        self.keys += [key for key in later.keys if key not in self.keys]
        self.unread = dict(
            (Counter(self.unread) + Counter(later.unread)).most_common(_MOST_KEYS_NAMED)
        )


class BadLine(Exception):
    """What is wrong with a line, in words that quote none of it."""


class Batch(ABC):
    """Some consecutive lines of a shard, in whichever format.

    Each way of reading a batch fills `tally` anew.
    """

    unit = "line"

    def __init__(self, path: Path, reading: Reading, first_line: int, size: int) -> None:
        self.path, self.reading = path, reading
        self.lines = range(first_line, first_line + size)
        self.tally = Tally()
        self.skipped: set[int] = set()
        """The bad lines that have been passed over."""

    @abstractmethod
    def record(self, line: int) -> dict[str, Any]:
        """One line's fields: at least those of the text and the subset. Raises BadLine."""

    def whole_record(self, line: int) -> dict[str, Any]:
        """One line's fields, also those that are not read. Raises BadLine."""
        return self.record(line)

    def stored(self, line: int) -> dict[str, Any]:
        """All that a line holds, even a bad one, under the names that `Edited.values` takes."""
        return self.whole_record(line)

    def stored_ids(self, line: int) -> "StoredIds | None":
        """In a corpus of token ids, those of a document."""
        return None

    def rearranged(self, rows: Sequence[int | dict[str, Any]]) -> "Batch":
        """A batch to write, of these lines of this one and of new records with the same fields."""
        raise NotImplementedError

    def documents(self) -> list[Document]:
        """The batch's documents. A bad line is refused, or skipped and counted."""
        self.tally = Tally()
        documents = []
        for line in self.lines:
            try:
                record = self.record(line)
                text = self._text(record)
            except BadLine as problem:
                self._refuse(line, problem)
                continue
            subset = _subset_of(record)
            if self._admit(subset):
                documents.append(Document(line, text, subset))
                self.tally.characters += len(text)
        return documents

    def encoded(self) -> Encoded:
        """The batch's documents as bytes. Whoever decodes them counts the tally's characters."""
        documents = self.documents()
        texts = [document.text.encode() for document in documents]
        return Encoded([document.line for document in documents], texts, quoted=False)

    def conversations(self, *, as_written: bool = False) -> Iterator[tuple[int, list[Turn]]]:
        """The batch's documents, each as its line and its turns."""
        for line, _, _ in self.documents():
            yield line, turns_of(self.record(line), self.reading, as_written=as_written)

    def unread(self) -> Iterator[dict[str, list[str]]]:
        """For each record, the strings that are no part of its document, by their field."""
        for line in self.lines:
            with suppress(BadLine, RecursionError):  # `documents` has refused or counted it.
                record = self.whole_record(line)
                if self.reading.subsets is None or _subset_of(record) in self.reading.subsets:
                    yield unread_strings(record, self.reading)

    def unread_text(self) -> str:
        """All of `unread` and perhaps more, by a quicker way where the format has one."""
        return "\n".join(one for record in self.unread() for all in record.values() for one in all)

    def _text(self, record: Mapping[str, Any]) -> str:
        if self.reading.text_field != ALL_FIELDS:
            self._check_fields(record)
        try:
            parts = text_parts(record, self.reading)
        except RecursionError:
            raise BadLine("is nested too deeply") from None
        has_ids = self.reading.text_field == ALL_FIELDS and "input_ids" in record
        if has_ids and not any(" " in part for part in parts):
            raise BadLine("holds token ids and no text. Set the corpus's `tokenizer`")
        return without_surrogates("\n".join(parts))

    def _check_fields(self, record: Mapping[str, Any]) -> None:
        fields = self.reading.fields
        # Strings under `text` are a batch of documents, and no dialogue.
        turns = dict if fields == ["text"] else (dict, list, str)
        if not any(name in record for name in fields):
            raise BadLine(f"has no key `{fields[0]}`. {keys_advice(record, 'keys')}")
        if all(record.get(name) is None for name in fields):
            raise BadLine(f"has null under `{fields[0]}`")
        if len(fields) > 1:
            # A record may lack a field, as many lack `system`. A misspelt one is in none.
            keys = self.tally.keys
            for key in record:
                if key not in keys and (key in fields or len(keys) < _MOST_KEYS_NAMED):
                    keys.append(key)
        elif not isinstance(value := record[fields[0]], str) and not (
            isinstance(value, list) and all(isinstance(turn, turns) for turn in value)
        ):
            raise BadLine(f"has no string and no list of turns under `{fields[0]}`")

    def _admit(self, subset: str | None) -> bool:
        if subset is not None:
            self.tally.subsets[subset] += 1
        admitted = self.reading.subsets is None or subset in self.reading.subsets
        self.tally.documents += admitted
        return admitted

    def _place(self, line: int) -> str:
        return f"{self.unit} {line}"

    def _refuse(self, line: int, problem: BadLine) -> None:
        place = f"{self._place(line)} {problem}"
        if self.reading.bad_lines == "fail":
            remedy = "Or" if "Set " in str(problem) else "Mend it, or"
            raise InputError(
                f"{self.path}, {place}. {remedy} set `bad_lines: skip` on the corpus to skip "
                f"and count such {self.unit}s."
            ) from None
        self.tally.skipped_lines += 1
        self.skipped.add(line)
        self.tally.first_problem = self.tally.first_problem or place


class Edited(NamedTuple):
    """A batch, and how its copy differs."""

    batch: Batch
    values: dict[int, dict[str, Any]]
    """By line, the fields that get a new value."""
    dropped: Container[int]
    outside: Callable[[str], str] = str
    """What becomes of the text that is in no record: titles, metadata and categories."""


def keys_advice(keys: Iterable[str], what: str) -> str:
    """Say which keys or columns a file has, and how to have them read."""
    names = list(keys)
    listed = ", ".join(without_controls(name[:40]) for name in names[:_MOST_KEYS_NAMED])
    return (
        f"It has {listed or f'no {what}'}. Set the corpus's `text_field` to those that hold the "
        f'text, or to "{ALL_FIELDS}" for all'
    )


def too_long(path: Path, place: str) -> InputError:
    """The error for a document that is longer than the limit."""
    return InputError(
        f"{path}, {place} is longer than {limits.MAX_DOCUMENT_BYTES:,} bytes, "
        "the limit for one document. Split it."
    )


def _subset_of(record: Mapping[str, Any]) -> str | None:
    return subset_in(record if SUBSET_KEY in record else record.get("meta"))


def subset_in(meta: object) -> str | None:
    """The Pile subset that a record's `meta` names, if any.

    Copies of the Pile hold `meta` as an object, or as that object's JSON.
    """
    if isinstance(meta, str) and SUBSET_KEY in meta:
        try:
            meta = msgspec.json.decode(meta)
        except (ValueError, RecursionError):
            return None
    name = meta.get(SUBSET_KEY) if isinstance(meta, dict) else None
    return without_surrogates(name) if isinstance(name, str) else None
