"""What a model gave for each sequence of tokens, kept so that a changed file costs only its changes.

A job looks up what the last one stored, and leaves behind just what it has used itself.
"""

import hashlib
import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from leaklens.base import content_key
from leaklens.base.storage import remove_partials, replacing

Query = TypeVar("Query")


@dataclass(frozen=True)
class Readings:
    """The stored readings of one model, in one state. By default nothing is stored."""

    earlier: sqlite3.Connection | None = None
    kept: sqlite3.Connection | None = None
    state: str = ""
    counts: Counter[str] = field(default_factory=Counter)
    """How many queries were `asked`, and how many `taken_over`, in all states."""

    def of(self, *state: object) -> "Readings":
        """Give those of another model, or of this one after a change. `state` says all about it."""
        return replace(self, state=content_key(self.state, *state))

    def each(
        self,
        way: object,
        queries: Sequence[Query],
        ask: Callable[[list[Query]], Iterable[bytes]],
    ) -> list[bytes]:
        """Return the reading of each query in this `way`. `ask` is given those that are new."""
        texts = (repr((self.state, way, query)).encode() for query in queries)
        keys = [hashlib.blake2b(text, digest_size=16).digest() for text in texts]
        stored = list(map(self._stored, keys))
        new = [query for query, reading in zip(queries, stored, strict=True) if reading is None]
        asked = iter(ask(new) if new else ())
        readings = [next(asked) if reading is None else reading for reading in stored]
        self.counts.update(asked=len(new), taken_over=len(queries) - len(new))
        if self.kept:
            rows = zip(keys, readings, strict=True)
            self.kept.executemany("INSERT OR IGNORE INTO readings VALUES (?, ?)", rows)
        return readings

    def each_value(
        self, way: object, queries: Sequence[Query], ask: Callable[[list[Query]], Iterable[Any]]
    ) -> list[Any]:
        """Do as `each` does, for readings that are JSON values."""
        stored = self.each(way, queries, lambda new: (json.dumps(it).encode() for it in ask(new)))
        return list(map(json.loads, stored))

    def _stored(self, key: bytes) -> bytes | None:
        query = "SELECT reading FROM readings WHERE key = ?"
        found = self.earlier and self.earlier.execute(query, [key]).fetchone()
        return found[0] if found else None


@contextmanager
def stored_readings(file: Path, *, takes_over: bool) -> Iterator[Readings]:
    """Open the readings in a file, and replace it if the block ends well.

    Neither database takes a lock, which a network file system may lack.
    """
    remove_partials(file)
    with replacing(file, private=True) as partial, ExitStack() as opened:
        kept = opened.enter_context(closing(_connected(partial, "nolock=1")))
        kept.execute("PRAGMA journal_mode = OFF")
        kept.execute("CREATE TABLE readings (key BLOB PRIMARY KEY, reading BLOB)")
        earlier = _whole(file) if takes_over else None
        yield Readings(earlier and opened.enter_context(closing(earlier)), kept)
        kept.commit()


def _whole(file: Path) -> sqlite3.Connection | None:
    """A file that is missing or damaged has no readings, and the model is asked."""
    try:
        database = _connected(file, "mode=ro&immutable=1")
        is_whole = database.execute("PRAGMA quick_check(readings)").fetchone() == ("ok",)
    except sqlite3.DatabaseError:
        return None
    return database if is_whole else None


def _connected(file: Path, options: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{file.absolute().as_uri()}?{options}", uri=True)
