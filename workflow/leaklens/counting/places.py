"""Where in a shard each of some labels stands: every mention, with its line and its text."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import polars as pl

from leaklens.base.storage.checkpoint import Checkpoint
from leaklens.base.text import Match, Spellings
from leaklens.config.counting import Engine, ScanSettings
from leaklens.corpus.batch import Batch
from leaklens.corpus.reading import Reading
from leaklens.counting.finder import Finder
from leaklens.counting.sweep import sweep
from leaklens.items.kinds import KINDS
from leaklens.items.kinds.base import PatternKind
from leaklens.items.kinds.matching import Matching

# A pair needs two labels, and no text holds this one.
_NOBODY = "\x00\x01\x00"


class Wanted(NamedTuple):
    label: str
    kind: str = "fact:personal"
    """A grammar's kind looks for an object. Any other looks for a subject, such as a name."""
    match: Match = "word"
    spellings: Spellings = "usual"


class Mention(NamedTuple):
    line: int
    start: int
    end: int
    """In characters of the document."""
    wanted: int
    """Its place in the list."""
    document: str


class Searcher:
    """One search, for any number of shards."""

    def __init__(self, wanted: Sequence[Wanted], engine: Engine = "fast") -> None:
        by_way: dict[Matching, dict[int, str]] = {}
        for place, one in enumerate(wanted):
            way = Matching(KINDS[one.kind], one.match, one.spellings)
            by_way.setdefault(way, {})[place] = one.label
        self._groups = [_Group(way, labels, engine) for way, labels in by_way.items()]
        self._is_fast = engine == "fast" and bool(wanted)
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
        """Give `take` the mentions in the shard's order. The result is what `so_far` has made of
        them, after what it had made before a checkpoint, and the shard's notes."""

        def add(mentions: list[Mention]) -> None:
            for mention in mentions:
                take(mention)

        def examine(batch: Batch) -> list[Mention]:
            return sorted(self._fast(batch) if self._is_fast else self._plain(batch))

        def join(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
            return pl.concat([earlier, later])

        collector = SimpleNamespace(examine=examine, add=add, frame=so_far)
        settings = ScanSettings(kind="fact", reading=reading)
        return sweep(shard, self._as_pairs, settings, collector, join, threads, checkpoint)

    def _plain(self, batch: Batch) -> Iterator[Mention]:
        for document in batch.documents():
            for group in self._groups:
                assert group.finder is not None
                for label, spans in group.finder.mentions(document.text).items():
                    for place in group.wanted_by_label.get(label, ()):
                        yield from (
                            Mention(document.line, *span, place, document.text) for span in spans
                        )

    def _fast(self, batch: Batch) -> Iterator[Mention]:
        from leaklens.counting.kernels.mentions import DOCUMENT_SHIFT
        from leaklens.counting.search import read_batch

        lines, texts = read_batch(batch)
        documents: dict[int, str] = {}
        for group in self._groups:
            assert group.search is not None
            for start, end, label in group.search.find_in(lines, texts).located.tolist():
                number, first = divmod(start, 1 << DOCUMENT_SHIFT)
                if number not in documents:
                    whole = texts.data[texts.starts[number] : texts.starts[number + 1] - 1]
                    documents[number] = whole.tobytes().decode(errors="replace")
                for place in group.wanted_by_label.get(label, ()):
                    yield Mention(
                        lines[number], first, first + end - start, place, documents[number]
                    )


class _Group:
    """The labels that are matched in one way."""

    def __init__(self, matching: Matching, wanted: dict[int, str], engine: Engine) -> None:
        is_object = isinstance(matching.kind, PatternKind)
        own, other = list(wanted.values()), [_NOBODY] * len(wanted)
        pairs = pl.DataFrame(
            {"subject": other if is_object else own, "object": own if is_object else other}
        ).with_row_index("pair_id")
        self.finder, self.search = None, None
        if engine == "fast":
            from leaklens.counting.search import Search  # Brings numba.

            settings = ScanSettings(
                kind=matching.kind.key, match=matching.match, spellings=matching.spellings
            )
            self.search = Search(pairs, settings, None, None)
            index = self.search.index
            numbers = (index.objects if is_object else index.subjects)[index.pair_of_row].tolist()
        else:
            self.finder = Finder(pairs, matching)
            numbers = [pair[is_object] for pair in self.finder.labels.pairs]
        self.wanted_by_label: dict[int, list[int]] = {}
        for number, place in zip(numbers, wanted, strict=True):
            self.wanted_by_label.setdefault(number, []).append(place)
