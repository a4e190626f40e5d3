"""Choose the pairs to scrub, and replace their objects in one document's text."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from leaklens.counting.finder import Finder, Matcher
from leaklens.errors import InputError
from leaklens.kinds import KINDS, Kind
from leaklens.kinds.base import Span
from leaklens.kinds.matching import Matching
from leaklens.kinds.people import name_orders
from leaklens.kinds.rewriting import plain
from leaklens.pairs.labels import aliases_of
from leaklens.text import Match, Spellings

_MAX_ROUNDS = 20


class Target(NamedTuple):
    """The chosen pairs of one task, and how that task finds a mention."""

    pairs: pl.DataFrame
    kind: Kind
    match: Match
    spellings: Spellings | None = None
    only_with_subject: bool = False


def for_erasure(targets: Sequence[Target], people: Sequence[str]) -> list[Target]:
    """The people's objects, and their names and aliases, in every spelling."""
    names = {*people}
    for pairs in (target.pairs for target in targets):
        names |= {*pairs["subject"], *(one for row in aliases_of(pairs, "subject") for one in row)}
    orders = sorted({order for name in names for order in name_orders(name)})
    as_objects = pl.DataFrame({"subject": orders, "object": orders}).with_row_index("pair_id")
    literal = KINDS["fact:personal"]
    return [
        # The object of a public fact, such as a birthplace, is theirs only beside their name.
        *(
            Target(pairs, kind if kind.personal else literal, match, "usual", not kind.personal)
            for pairs, kind, match, *_ in targets
        ),
        Target(as_objects, literal, "word", "usual"),
    ]


def choose_pairs(
    pairs: pl.DataFrame,
    task: str,
    top: int | None = None,
    min_aes: float | None = None,
    pair_ids: Sequence[int] | None = None,
) -> pl.DataFrame:
    """`pairs` needs a column `aes` where the choice is by `top` or `min_aes`."""
    if top is not None:
        return pairs.sort(["aes", "pair_id"], descending=[True, False]).head(top).sort("pair_id")
    if min_aes is not None:
        return pairs.filter(pl.col("aes") >= min_aes)
    if pair_ids is not None:
        if missing := sorted(set(pair_ids) - set(pairs["pair_id"])):
            raise InputError(
                f"scrub.pair_ids.{task}: the task has no pair {missing[0]}. "
                f"Take the numbers from the column pair_id of counts/{task}.parquet."
            )
        return pairs.filter(pl.col("pair_id").is_in(pair_ids))
    return pairs


class Scrubber:
    def __init__(
        self, targets: Sequence[Target], replacement: str, only_with_subject: bool
    ) -> None:
        self._finders = [
            _Finder(target, only_with_subject) for target in targets if len(target.pairs)
        ]
        self._replacement = replacement
        self.left_as_substring = 0
        """How often the texts scrubbed so far still hold an object's characters, as no mention."""
        if any(finder.objects(self._replacement) for finder in self._finders):
            raise InputError(
                "scrub.replacement mentions one of the objects to replace. Choose another text."
            )

    def scrub(self, text: str) -> tuple[str, int]:
        """The text without the objects, and how many replacements it took."""
        (scrubbed,), replaced = self.scrub_parts([text])
        return scrubbed, replaced

    def would_change(self, text: str) -> bool:
        return any(finder.spans(text) for finder in self._finders)

    def scrub_parts(self, parts: Sequence[str]) -> tuple[list[str], int]:
        """The same for a document of several strings, with a line break between them."""
        parts, replaced = list(parts), 0
        # A replacement can lay bare a new mention, such as an address that ran on into a number.
        for _ in range(_MAX_ROUNDS):
            text = "\n".join(parts)
            spans = _merged(span for finder in self._finders for span in finder.spans(text))
            if not spans:
                self.left_as_substring += sum(finder.substrings(text) for finder in self._finders)
                return parts, replaced
            parts = list(_replaced(parts, spans, self._replacement))
            replaced += len(spans)
        raise InputError(
            "scrub.replacement keeps forming new mentions with the text around it. "
            "Choose one that begins and ends with a bracket."
        )


class _Finder(Finder):
    def __init__(self, target: Target, only_with_subject: bool) -> None:
        super().__init__(target.pairs, Matching(target.kind, target.match, target.spellings))
        self._only_with_subject = only_with_subject or target.only_with_subject
        self._subjects_of = defaultdict(set)
        self._labels_written = defaultdict(set)
        written = zip(target.pairs["object"], aliases_of(target.pairs, "object"), strict=True)
        for (subject, label), (text, aliases) in zip(self.labels.pairs, written, strict=True):
            self._subjects_of[label].add(subject)
            for one in (text, *(aliases if self.matching.is_usual else ())):
                self._labels_written[self._bare(one)].add(label)
        self._substrings = Matcher(self._labels_written)

    def spans(self, text: str) -> list[Span]:
        found = self.objects(text)
        return [span for label in self._to_remove(found.keys(), text) for span in found[label]]

    def substrings(self, text: str) -> int:
        """A check that shares no rule with `spans`, and so sees what its rules would miss."""
        keys = [key for key, _, _ in self._substrings.occurrences(self._bare(text))]
        labels = self._to_remove({one for key in keys for one in self._labels_written[key]}, text)
        return sum(not labels.isdisjoint(self._labels_written[key]) for key in keys)

    def _bare(self, text: str) -> str:
        return plain(text) if self.kind.personal else text

    def _to_remove(self, objects: Collection[int], text: str) -> set[int]:
        if not (objects and self._only_with_subject):
            return set(objects)
        present = self.mentions(text).keys()
        return {label for label in objects if not present.isdisjoint(self._subjects_of[label])}


def _replaced(parts: list[str], spans: list[Span], replacement: str) -> Iterator[str]:
    """A mention that runs on into the next part is replaced in the first, and cut from the next."""
    waiting, offset, copied = deque(spans), 0, 0
    for part in parts:
        pieces = []
        while waiting and waiting[0].start <= offset + len(part):
            start, end = waiting.popleft()
            pieces += [part[max(copied - offset, 0) : start - offset], replacement]
            copied = end
        yield "".join([*pieces, part[max(copied - offset, 0) :]])
        offset += len(part) + 1


def _merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with mentions that share a character made one."""
    merged: list[Span] = []
    for span in sorted(spans):
        if merged and span.start < merged[-1].end:
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged
