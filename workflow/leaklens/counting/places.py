"""Where in a shard each of some labels stands: every mention, with its line and its text."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from leaklens.base import content_key
from leaklens.base.storage import Checkpoint
from leaklens.base.text import Match, Spellings
from leaklens.config import Engine, ScanSettings
from leaklens.corpus import Batch, Pass, Reading, Shard
from leaklens.counting.engines import engine_for, open_locator
from leaklens.counting.recognizer import Recognizer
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

    def __init__(
        self, wanted: Sequence[Wanted], engine: Engine = "fast", *, disguised: bool = False
    ) -> None:
        """`disguised` adds what the judge sees through and counting does not, such as `555\\-0128`."""
        labels = pl.DataFrame([one[:2] for one in wanted], ["object", "kind"], orient="row")
        self._recognizer = Recognizer(labels, ["object"]) if disguised and wanted else None
        by_way: dict[Wanted, dict[int, str]] = {}
        for place, one in enumerate(wanted):
            by_way.setdefault(one._replace(label=""), {})[place] = one.label
        engine = engine_for(engine, *(way.kind for way in by_way)) if by_way else "reference"
        # With nothing wanted, the documents are still read and counted.
        groups = by_way or {Wanted(""): {}}
        self._groups = [_Group(way, labels, engine) for way, labels in groups.items()]
        self._wanted = list(wanted)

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
        key = content_key(reading, self._wanted, shard.stat().st_size) if checkpoint else ""
        loop = Pass(source := Shard(shard, reading), checkpoint, key)

        def add(mentions: list[Mention]) -> None:
            for mention in mentions:
                take(mention)

        def with_earlier() -> pl.DataFrame:
            return so_far() if loop.earlier is None else pl.concat([loop.earlier, so_far()])

        loop.run(lambda batch: sorted(self._mentions(batch)), add, with_earlier, threads=threads)
        return with_earlier(), source.notes

    def _mentions(self, batch: Batch) -> Iterator[Mention]:
        read = self._groups[0].locator.read(batch)
        taken: defaultdict[tuple[int, int], list[range]] = defaultdict(list)
        for group in self._groups:
            found = group.locator.locate(*read)
            for document, start, end, label in found.rows():
                for place in group.wanted_by_label.get(label, ()):
                    taken[document, place].append(range(start, end))
                    yield Mention(found.lines[document], start, end, place, found.text(document))
        if self._recognizer is None:
            return
        texts = pl.Series(map(found.text, range(len(found.lines))), dtype=pl.String)
        for document in self._recognizer.rows_in_each(texts, in_any_script=False):
            for place, _, (start, end) in self._recognizer.find(text := texts[document]):
                if not any(it.start < end and start < it.stop for it in taken[document, place]):
                    taken[document, place].append(range(start, end))
                    yield Mention(found.lines[document], start, end, place, text)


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
