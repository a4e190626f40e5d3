"""Choose the pairs to scrub, and replace their objects in one document's text."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import ahocorasick
import polars as pl

from leaklens.errors import InputError
from leaklens.kinds import Kind
from leaklens.kinds.base import PatternKind, Span
from leaklens.text import Match, fold, is_mention

_MAX_ROUNDS = 20


class Target(NamedTuple):
    """The chosen pairs of one task, and how that task finds a mention."""

    pairs: pl.DataFrame
    kind: Kind
    match: Match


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
        if any(any(finder.objects(self._replacement)) for finder in self._finders):
            raise InputError(
                "scrub.replacement mentions one of the objects to replace. Choose another text."
            )

    def scrub(self, text: str) -> tuple[str, int]:
        """The text without the objects, and how many replacements it took."""
        (scrubbed,), replaced = self.scrub_parts([text])
        return scrubbed, replaced

    def scrub_parts(self, parts: Sequence[str]) -> tuple[list[str], int]:
        """The same for a document of several strings, with a line break between them."""
        parts, replaced = list(parts), 0
        # A replacement can lay bare a new mention, such as an address that ran on into a number.
        for _ in range(_MAX_ROUNDS):
            text = "\n".join(parts)
            spans = _merged(span for finder in self._finders for span in finder.spans(text))
            if not spans:
                return parts, replaced
            parts = list(_replaced(parts, spans, self._replacement))
            replaced += len(spans)
        raise InputError(
            "scrub.replacement keeps forming new mentions with the text around it. "
            "Choose one that begins and ends with a bracket."
        )


class _Finder:
    def __init__(self, target: Target, only_with_subject: bool) -> None:
        self._kind, self._match = target.kind, target.match
        self._subjects_of: dict[str | None, set[str]] = defaultdict(set)
        for subject, label in target.pairs.select("subject", "object").iter_rows():
            self._subjects_of[self._kind.object_key(label)].add(self._kind.subject_key(subject))
        self._subjects = self._labels = None
        if only_with_subject:
            self._subjects = _automaton(set().union(*self._subjects_of.values()))
        if not isinstance(self._kind, PatternKind):
            self._labels = _automaton(filter(None, self._subjects_of))

    def spans(self, text: str) -> list[Span]:
        found = list(self.objects(text))
        if found and self._subjects is not None:
            searched = fold(text) if self._kind.personal else text
            present = {key for key, _ in self._mentions(self._subjects, searched)}
            found = [hit for hit in found if not present.isdisjoint(self._subjects_of[hit[0]])]
        return [span for _, span in found]

    def objects(self, text: str) -> Iterator[tuple[str, Span]]:
        if not isinstance(self._kind, PatternKind):
            yield from self._mentions(self._labels, text)
            return
        for span in self._kind.find(text):
            if (key := self._kind.canonical(text[span.start : span.end])) in self._subjects_of:
                yield key, span

    def _mentions(self, automaton: ahocorasick.Automaton, text: str) -> Iterator[tuple[str, Span]]:
        for last, key in automaton.iter(text):
            span = Span(last + 1 - len(key), last + 1)
            if is_mention(text, *span, self._match):
                yield key, span


def _automaton(keys: Iterable[str]) -> ahocorasick.Automaton:
    automaton = ahocorasick.Automaton()
    for key in keys:
        automaton.add_word(key, key)
    automaton.make_automaton()
    return automaton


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
