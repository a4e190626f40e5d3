"""Known labels in a text, in every spelling and disguise of their kinds.

Without its disguise, a label leaves its letters and digits side by side. One automaton looks for
those, and only the kinds whose labels it found then read the text by their own rules.
"""

import re
import string
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, Literal, NamedTuple

import ahocorasick
import numpy as np
import polars as pl
import re2
from numpy.typing import NDArray

from leaklens.base.text import without_surrogates
from leaklens.counting.finder import Matcher
from leaklens.items.kinds import (
    ENCODED,
    KINDS,
    Matching,
    Rendering,
    Span,
    keys_of,
    known_mentions,
    plain,
    readings,
    views,
    with_replacements,
)
from leaklens.items.pairs import aliases_of

Role = Literal["subject", "object"]
NAME = "fact:name"

_READS_OTHERWISE = rf"{ENCODED}|[^\x00-\x7f\u2010-\u201f\xa0]"
_TEXTS_AT_ONCE, _HASH_BITS = 5_000, 22
_NOT_BARE = re.compile(r"[\W_]+")
_LOWER = bytes.maketrans(string.ascii_uppercase.encode(), string.ascii_lowercase.encode())
_MARKS = bytes(byte for byte in range(256) if not bytes([byte]).isalnum())


class Recognized(NamedTuple):
    """One mention of a row's subject or object."""

    row: int
    role: Role
    span: Span


_Label = tuple[str, str]
"""A kind, and a label of it."""


class Recognizer:
    """Finds the labels of a table of people, however they are spelt or disguised.

    `people` has `kind`, `subject` and `object`, and may have their aliases. A label may be empty.
    """

    def __init__(
        self,
        people: pl.DataFrame,
        roles: Sequence[Role] = ("subject", "object"),
        matching: Matching | None = None,
    ) -> None:
        """Public facts are found by `matching`. No setting narrows the search for personal data."""
        self._matching = (
            {} if not matching or matching.kind.personal else {matching.kind.key: matching}
        )
        self._rows: dict[_Label, list[tuple[int, Role]]] = defaultdict(list)
        for role in roles:
            kinds = people["kind"].to_list() if role == "object" else [NAME] * len(people)
            labels = zip(kinds, people[role].to_list(), aliases_of(people, role), strict=True)
            for row, (kind, label, aliases) in enumerate(labels):
                if kind not in self._matching:
                    self._matching[kind] = Matching(KINDS[kind])
                others = aliases if aliases and self._matching[kind].is_usual else ()
                for written in filter(None, (label, *others)):
                    self._rows[kind, written].append((row, role))
        self._matcher = cache(self._matcher_of)

    def find(self, text: str) -> list[Recognized]:
        """Return the mentions from left to right, the longest first. They may overlap."""
        read = readings(text)
        found = {
            Recognized(row, role, span)
            for label, span in self._mentions(read, self._candidates(read, self._disguisable(read)))
            for row, role in self._rows[label]
        }
        return sorted(found, key=lambda one: (one.span.start, -one.span.end, one.row, one.role))

    def replaced(self, text: str, replacement: str, kept: Collection[int] = ()) -> str:
        """Return the text with `replacement` for each label, but for those of the `kept` rows."""
        found = self.find(text)
        own = {one.span for one in found if one.row in kept}
        spans = (one.span for one in found if one.span not in own)
        return with_replacements(text, ((*span, replacement) for span in spans))

    def rows_in(self, text: str) -> set[int]:
        """Return the rows that have a label in the text."""
        read = readings(text)
        return self._confirmed(read, self._candidates(read, self._disguisable(read)))

    def rows_in_each(self, texts: pl.Series, *, in_any_script: bool = True) -> dict[int, set[int]]:
        """`rows_in` by the text's place, for those that hold any label. It is made for millions.

        Without `in_any_script` it is far quicker, and may miss a label with an accent or a wide letter.
        """
        texts = texts.fill_null("")
        listed, found = texts.to_list(), {}
        odd = (
            texts.str.contains(_READS_OTHERWISE if in_any_script else ENCODED).arg_true().to_list()
        )
        chosen = sorted({*odd, *self._disguised(texts), *self._with_an_anchors_start(listed)})
        for first in range(0, len(chosen), _TEXTS_AT_ONCE):
            places = chosen[first : first + _TEXTS_AT_ONCE]
            reads = [readings(listed[at]) for at in places]
            as_read = [without_surrogates(read[-1].text) for read in reads]
            disguised = self._disguised(pl.Series(as_read, dtype=pl.String))
            for number, (at, read) in enumerate(zip(places, reads, strict=True)):
                kinds = disguised.get(number, ()) if read[-1].text.isascii() else self._matching
                labels = self._candidates(read, kinds)
                if labels and (rows := self._confirmed(read, labels)):
                    found[at] = rows
        return found

    def _disguisable(self, read: list[Rendering]) -> Iterable[str]:
        """The kinds whose disguises may change one text's letters. In most texts none does."""
        text = read[-1].text
        return (
            ()
            if text.isascii() and not self._adds_letters.search(text.encode())
            else self._matching
        )

    @cached_property
    def _adds_letters(self) -> Any:
        patterns = {KINDS[kind].adds_letters for kind in self._matching} - {None}
        return re2.compile("|".join(f"(?:{one})" for one in patterns or [r"\z."]).encode())

    def _disguised(self, texts: pl.Series) -> dict[int, list[str]]:
        """By a text's place, the kinds whose disguises may change its letters."""
        patterns = {kind: KINDS[kind].adds_letters for kind in self._matching}
        flags = {
            pattern: texts.str.contains(pattern) for pattern in {*patterns.values()} if pattern
        }
        disguised: dict[int, list[str]] = defaultdict(list)
        for kind, pattern in patterns.items():
            for at in flags[pattern].arg_true().to_list() if pattern else ():
                disguised[at].append(kind)
        return disguised

    def _with_an_anchors_start(self, texts: list[str]) -> Iterator[int]:
        """Yield the places of the texts that hold the start of an anchor.

        The first bytes of an anchor are one number, which numpy finds far sooner than a trie.
        """
        mask, starts, table = self._starts
        for first in range(0, len(texts), _TEXTS_AT_ONCE):
            bare = list(map(_ascii_letters, texts[first : first + _TEXTS_AT_ONCE]))
            joined = b" ".join([*bare, bytes(8)])
            words = np.ndarray((len(joined) - 7,), "<u8", joined, strides=(1,)) & mask
            places = np.flatnonzero(table[_hashed(words)])
            places = places[np.isin(words[places], starts)]
            ends = np.cumsum([len(text) + 1 for text in bare])
            rows = np.unique(np.searchsorted(ends, places, "right"))
            yield from (first + rows[rows < len(bare)]).tolist()

    @cached_property
    def _starts(self) -> tuple[np.uint64, NDArray[np.uint64], NDArray[np.bool_]]:
        automaton, everywhere = self._anchors
        anchors = [anchor.encode() for anchor in automaton if anchor.isascii()]
        if everywhere:
            anchors.append(b"")
        size = min([8, *map(len, anchors)])
        starts = np.unique(
            np.array([int.from_bytes(a[:size], "little") for a in anchors], np.uint64)
        )
        table = np.zeros(2**_HASH_BITS, np.bool_)
        table[_hashed(starts)] = True
        return np.uint64(256**size - 1), starts, table

    def _candidates(self, read: list[Rendering], kinds: Iterable[str]) -> set[_Label]:
        disguises = {
            KINDS[kind].disguises: KINDS[kind] for kind in kinds if KINDS[kind].adds_letters
        }
        undone = (view for kind in disguises.values() for view in views(kind, read[-1]))
        return self._anchored(" ".join({_bare(one.text) for one in (*read, *undone)}))

    def _anchored(self, bare: str) -> set[_Label]:
        automaton, everywhere = self._anchors
        hits = automaton.iter(bare) if automaton else ()
        found = {label for _, labels in hits for label in labels}
        return found | everywhere if everywhere else found

    def _confirmed(self, read: list[Rendering], labels: set[_Label]) -> set[int]:
        found = set()
        for label, _ in self._mentions(read, labels):
            found.add(label)
            if len(found) == len(labels):
                break
        return {row for label in found for row, _ in self._rows[label]}

    def _mentions(
        self, read: list[Rendering], labels: set[_Label]
    ) -> Iterator[tuple[_Label, Span]]:
        for kind in {kind for kind, _ in labels}:
            own, matcher = self._matcher(kind)
            for key, span in known_mentions(self._matching[kind], read, matcher.occurrences):
                yield from ((label, span) for label in own[key] if label in labels)

    def _matcher_of(self, kind: str) -> tuple[dict[str, list[_Label]], Matcher]:
        """One kind's labels by their keys, and the search for those."""
        own: dict[str, list[_Label]] = defaultdict(list)
        for label in (label for label in self._rows if label[0] == kind):
            for key in self._keys[label]:
                own[key].append(label)
        return own, Matcher(own)

    @cached_property
    def _keys(self) -> dict[_Label, tuple[str, ...]]:
        return {(k, text): tuple(keys_of(self._matching[k], text)) for k, text in self._rows}

    @cached_property
    def _anchors(self) -> tuple[ahocorasick.Automaton, set[_Label]]:
        """The anchors' automaton, and the labels without a letter or digit, which any text may hold."""
        labels: dict[str, list[_Label]] = defaultdict(list)
        for label in self._rows:
            matching = self._matching[label[0]]
            keys = set(map(matching.kind.anchor, self._keys[label]))
            keys |= {readings(key)[-1].text for key in keys if not key.isascii()}
            for anchor in set(map(_bare, keys)):
                labels[anchor].append(label)
        everywhere, automaton = set(labels.pop("", ())), ahocorasick.Automaton()
        for anchor, own in labels.items():
            automaton.add_word(anchor, own)
        automaton.make_automaton()
        return automaton, everywhere


def _bare(text: str) -> str:
    return _ascii_letters(text).decode() if text.isascii() else _NOT_BARE.sub("", plain(text))


def _ascii_letters(text: str) -> bytes:
    """Return a text's letters and digits of ASCII, in lower case."""
    return text.encode(errors="ignore").translate(_LOWER, _MARKS)


def _hashed(words: NDArray[np.uint64]) -> NDArray[np.intp]:
    return ((words * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - _HASH_BITS)).view(np.intp)
