"""Where in a shard each of some labels stands: every mention, with its line and its text."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import polars as pl

from leaklens.base.storage import Checkpoint
from leaklens.base.text import Match, Spellings
from leaklens.config import Engine, ScanSettings
from leaklens.corpus import Batch, Reading
from leaklens.counting.engines import engine_for, open_locator
from leaklens.counting.sweep import sweep
from leaklens.items.kinds import KINDS, PatternKind

# A pair needs two labels, and no text holds this one.
_NOBODY = "\x00\x01\x00"


class Wanted(NamedTuple):
    """A label to look for, and how it is matched."""

    label: str
    kind: str = "fact:personal"
    """A grammar's kind looks for an object. Any other looks for a subject, such as a name."""
    match: Match = "word"
    spellings: Spellings = "usual"


class Mention(NamedTuple):
    """One place of a wanted label."""

    line: int
    start: int
    end: int
    """In characters of the document."""
    wanted: int
    """The label's number in the list of those wanted."""
    document: str


class Searcher:
    """One search, for any number of shards."""

    def __init__(self, wanted: Sequence[Wanted], engine: Engine = "fast") -> None:
        by_way: dict[Wanted, dict[int, str]] = {}
        for place, one in enumerate(wanted):
            by_way.setdefault(one._replace(label=""), {})[place] = one.label
        engine = engine_for(engine, *(way.kind for way in by_way)) if by_way else "reference"
        # With nothing wanted, the documents are still read and counted.
        groups = by_way or {Wanted(""): {}}
        self._groups = [_Group(way, labels, engine) for way, labels in groups.items()]
        listed = pl.Series([repr(one) for one in wanted], dtype=pl.String)
        self._as_pairs = pl.DataFrame({"subject": listed, "object": listed}).with_row_index(
            "pair_id"
        )

    def sweep(
        self,
        shard: Path,
        reading: Reading,
        take: Callable[[Mention], None],
        *,
        threads: int = 1,
        so_far: Callable[[], pl.DataFrame] = pl.DataFrame,
        checkpoint: Checkpoint | None = None,
    ) -> tuple[pl.DataFrame, dict[str, Any]]:
        """Give `take` the mentions in the shard's order.

        The result is what `so_far` has made of them, after what it had made before a checkpoint, and
        the shard's notes.
        """

        def add(mentions: list[Mention]) -> None:
            for mention in mentions:
                take(mention)

        def examine(batch: Batch) -> list[Mention]:
            return sorted(self._mentions(batch))

        def join(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
            return pl.concat([earlier, later])

        collector = SimpleNamespace(examine=examine, add=add, frame=so_far)
        settings = ScanSettings(kind="fact", reading=reading)
        return sweep(shard, self._as_pairs, settings, collector, join, threads, checkpoint)

    def _mentions(self, batch: Batch) -> Iterator[Mention]:
        read = self._groups[0].locator.read(batch)
        for group in self._groups:
            found = group.locator.locate(*read)
            for document, start, end, label in found.rows():
                for place in group.wanted_by_label.get(label, ()):
                    yield Mention(found.lines[document], start, end, place, found.text(document))


class _Group:
    """The labels that are matched in one way."""

    def __init__(self, way: Wanted, wanted: dict[int, str], engine: Engine) -> None:
        is_object = isinstance(KINDS[way.kind], PatternKind)
        own, other = list(wanted.values()), [_NOBODY] * len(wanted)
        pairs = pl.DataFrame(
            {"subject": other if is_object else own, "object": own if is_object else other}
        ).with_row_index("pair_id")
        settings = ScanSettings(kind=way.kind, match=way.match, spellings=way.spellings)
        self.locator = open_locator(pairs, settings, engine)
        labels = self.locator.objects if is_object else self.locator.subjects
        self.wanted_by_label: dict[int, list[int]] = {}
        for label, place in zip(labels[self.locator.pair_of_row].tolist(), wanted, strict=True):
            self.wanted_by_label.setdefault(label, []).append(place)
