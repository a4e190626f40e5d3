"""A run of a shard's lines, which any thread can turn into documents."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from leaklens.config.reading import Reading
from leaklens.errors import InputError
from leaklens.text import without_surrogates

SUBSET_KEY = "pile_set_name"


class Document(NamedTuple):
    line: int
    """From 1. In a Parquet file, the row."""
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
    documents: int = 0
    characters: int = 0
    skipped_lines: int = 0
    first_problem: str | None = None
    subsets: Counter[str] = field(default_factory=Counter)
    """The documents of each subset, of those that are not read too."""

    def add(self, later: "Tally") -> None:
        self.documents += later.documents
        self.characters += later.characters
        self.skipped_lines += later.skipped_lines
        self.first_problem = self.first_problem or later.first_problem
        self.subsets.update(later.subsets)


class BadLine(Exception):
    """What is wrong with a line, in words that quote none of it."""


class Batch(ABC):
    """Each way of reading a batch fills `tally` anew."""

    unit = "line"

    def __init__(self, path: Path, reading: Reading, first_line: int, size: int) -> None:
        self.path, self.reading = path, reading
        self.lines = range(first_line, first_line + size)
        self.tally = Tally()

    @abstractmethod
    def documents(self) -> list[Document]: ...

    @abstractmethod
    def encoded(self) -> Encoded:
        """The same documents. Whoever decodes them counts the tally's characters."""

    @abstractmethod
    def records(self) -> Iterator[dict[str, Any]]:
        """The same documents with all their fields."""

    def _admit(self, subset: str | None) -> bool:
        if subset is not None:
            self.tally.subsets[subset] += 1
        admitted = self.reading.subsets is None or subset in self.reading.subsets
        self.tally.documents += admitted
        return admitted

    def _refuse(self, line: int, problem: BadLine) -> None:
        place = f"{self.unit} {line} {problem}"
        if self.reading.bad_lines == "fail":
            raise InputError(
                f"{self.path}, {place}. Mend it, or set `bad_lines: skip` on the corpus to skip "
                f"and count such {self.unit}s."
            ) from None
        self.tally.skipped_lines += 1
        self.tally.first_problem = self.tally.first_problem or place


def subset_in(meta: object) -> str | None:
    """Copies of the Pile hold `meta` as an object, or as that object's JSON."""
    if isinstance(meta, str) and SUBSET_KEY in meta:
        try:
            meta = msgspec.json.decode(meta)
        except (ValueError, RecursionError):
            return None
    name = meta.get(SUBSET_KEY) if isinstance(meta, dict) else None
    return without_surrogates(name) if isinstance(name, str) else None
