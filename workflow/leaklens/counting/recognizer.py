"""Known labels in a text, in every spelling and disguise of their kinds."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import polars as pl

from leaklens.counting.finder import Matcher
from leaklens.kinds import KINDS
from leaklens.kinds.base import Span
from leaklens.kinds.disguises import ENCODED, Reading, keys_of, known_mentions, readings
from leaklens.kinds.matching import Matching
from leaklens.kinds.rewriting import with_replacements
from leaklens.pairs.labels import aliases_of

Role = Literal["subject", "object"]
NAME = "fact:name"

# Screening costs a search's worth of building, which fewer texts do not repay.
_FEWEST_TO_SCREEN = 2_000
_NOT_BARE = "[^a-z0-9]+"
_READS_OTHERWISE = rf"{ENCODED}|[^\x00-\x7f\u2010-\u201f\xa0]|(?:\b|_)[^ ] [^ ] [^ ] [^ ] "


class Found(NamedTuple):
    row: int
    role: Role
    span: Span


class Recognizer:
    """`people` has `kind`, `subject` and `object`, and may have their aliases. A label may be empty."""

    def __init__(
        self,
        people: pl.DataFrame,
        roles: Sequence[Role] = ("subject", "object"),
        matching: Matching | None = None,
    ) -> None:
        """Public facts are found by `matching`. No setting narrows the search for personal data."""
        self._searches: dict[str, _Search] = {}
        if matching is not None and not matching.kind.personal:
            self._searches[matching.kind.key] = _Search(matching)
        for role in roles:
            kinds = people["kind"].to_list() if role == "object" else [NAME] * len(people)
            labels = zip(kinds, people[role].to_list(), aliases_of(people, role), strict=True)
            for row, (kind, label, aliases) in enumerate(labels):
                if kind not in self._searches:
                    self._searches[kind] = _Search(Matching(KINDS[kind]))
                self._searches[kind].add(row, role, label, aliases)

    def find(self, text: str) -> list[Found]:
        """From left to right, the longest first. Mentions may overlap."""
        read = readings(text)
        found = {one for search in self._searches.values() for one in search.find(read)}
        return sorted(found, key=lambda one: (one.span.start, -one.span.end, one.row, one.role))

    def replaced(self, text: str, replacement: str, kept: Collection[int] = ()) -> str:
        """With `replacement` for each label, but for those of the `kept` rows."""
        found = self.find(text)
        own = {one.span for one in found if one.row in kept}
        spans = (one.span for one in found if one.span not in own)
        return with_replacements(text, ((*span, replacement) for span in spans))

    def rows_in(self, text: str) -> set[int]:
        read = readings(text)
        return {row for search in self._searches.values() for row in search.rows_in(read)}

    def rows_in_each(self, texts: pl.Series) -> dict[int, set[int]]:
        """`rows_in` by the text's place, for those that hold any label. It is made for millions."""
        if len(texts) < _FEWEST_TO_SCREEN:
            each = ((at, self.rows_in(text)) for at, text in enumerate(texts.to_list()) if text)
            return {at: rows for at, rows in each if rows}
        bare, odd = _bare(texts), texts.str.contains(_READS_OTHERWISE)
        chosen: dict[int, list[_Search]] = defaultdict(list)
        for search in self._searches.values():
            for at in (odd | search.may_be_in(texts, bare)).arg_true().to_list():
                chosen[at].append(search)
        found = {}
        for (at, searches), text in zip(chosen.items(), texts.gather(list(chosen)), strict=True):
            read = readings(text)
            if rows := {row for search in searches for row in search.rows_in(read)}:
                found[at] = rows
        return found


class _Search:
    """The labels of one kind. Rows with the same label share its keys."""

    def __init__(self, matching: Matching) -> None:
        self._matching = matching
        self._rows: dict[str, list[tuple[int, Role]]] = defaultdict(list)

    def add(self, row: int, role: Role, label: str | None, aliases: Sequence[str]) -> None:
        for written in filter(None, [label, *(aliases if self._matching.is_usual else ())]):
            self._rows[written].append((row, role))

    def find(self, read: list[Reading]) -> Iterator[Found]:
        for key, span in known_mentions(self._matching, read, self._matcher.occurrences):
            for label in self._labels[key]:
                yield from (Found(row, role, span) for row, role in self._rows[label])

    def rows_in(self, read: list[Reading]) -> set[int]:
        keys = {key for key, _ in known_mentions(self._matching, read, self._matcher.occurrences)}
        return {row for key in keys for label in self._labels[key] for row, _ in self._rows[label]}

    def may_be_in(self, texts: pl.Series, bare: pl.Series) -> pl.Series:
        """A disguise that adds no letter leaves a label's letters and digits side by side."""
        found = bare.str.contains_any(self._anchors) if self._anchors else bare.is_null()
        pattern = self._matching.kind.adds_letters
        return found if pattern is None else found | texts.str.contains(pattern)

    @cached_property
    def _labels(self) -> dict[str, tuple[str, ...]]:
        labels: dict[str, tuple[str, ...]] = {}
        for label in self._rows:
            alone = (label,)
            for key in keys_of(self._matching, label):
                labels[key] = labels[key] + alone if key in labels else alone
        return labels

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self._labels)

    @cached_property
    def _anchors(self) -> list[str]:
        """A label with no letter in ASCII stands only in texts that are searched anyway."""
        anchors = pl.Series(
            list(set(map(self._matching.kind.anchor, self._labels))), dtype=pl.String
        )
        return _bare(anchors.filter(~anchors.str.contains(r"[^\x00-\x7f]"))).unique().to_list()


def _bare(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.replace_all(_NOT_BARE, "")
