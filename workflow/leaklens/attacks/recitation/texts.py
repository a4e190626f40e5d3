"""A record as the model reads it, with the places of its turns and items."""

import json
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple, Self

from leaklens.corpus import Turn


class Part(NamedTuple):
    """Where one turn stands in a text."""

    start: int
    end: int
    role: str
    in_record: int
    """Where it starts in the record's turns, joined by line breaks."""


class Place(NamedTuple):
    """One mention of an item, which is a row of the inventory."""

    start: int
    end: int
    item: int


Change = tuple[int, int, str]
"""A stretch of a text, and what is to stand there."""


@dataclass(eq=False)
class Text:
    """One record in one layout, or a changed copy of that."""

    line: int
    layout: str
    text: str
    parts: list[Part]
    has_opening: bool = False
    """A chat template wrote it, so the tokenizer is to put nothing before it."""
    names: list[str] = field(default_factory=list)
    """The people whom it names."""
    mentions: list[Place] = field(default_factory=list)
    measured: list[Place] = field(default_factory=list)
    """The mentions before which their item does not stand."""
    keys: list[str] = field(default_factory=list)
    """One for the record, then one for each person and item. Records that share one are related."""
    scored_from: int = 0
    """In a changed copy, the first character that is scored."""
    is_cut: bool = False
    """Only a stretch of it is kept."""
    shard: str | None = None
    """The key of its shard, where texts of several come together."""

    @property
    def turns(self) -> list[Turn]:
        """What is said in it, without the marks of its layout."""
        return [Turn(part.role, self.text[part.start : part.end]) for part in self.parts]

    def part_at(self, position: int) -> Part | None:
        """Return the turn that holds a character, or else the next one."""
        return next((part for part in self.parts if position < part.end), None)

    def in_record(self, position: int) -> int:
        """Return a character's place in the record's turns, joined by line breaks."""
        part = self.part_at(position)
        return part.in_record + max(position - part.start, 0) if part else position

    def changed(self, changes: Iterable[Change]) -> Self:
        """Return a copy with these changes. Of two that overlap, the earlier is made."""
        pieces, starts, ends, shifts = list[str](), list[int](), [0], [0]
        for start, end, new in sorted(changes):
            if start >= ends[-1]:
                pieces += [self.text[ends[-1] : start], new]
                starts.append(start)
                ends.append(end)
                shifts.append(shifts[-1] + len(new) - (end - start))

        def moved(at: int) -> int:
            begun = bisect_left(starts, at)
            return max(at, ends[begun]) + shifts[begun]

        def kept(places: list[Place]) -> list[Place]:
            return [
                Place(moved(first), moved(last), item)
                for first, last, item in places
                if ends[bisect_left(starts, last)] <= first
            ]

        parts = [part._replace(start=moved(part.start), end=moved(part.end)) for part in self.parts]
        return replace(
            self,
            text="".join(pieces) + self.text[ends[-1] :],
            parts=[part for part in parts if part.start < part.end],
            mentions=kept(self.mentions),
            measured=kept(self.measured),
            scored_from=moved(self.scored_from),
        )

    def up_to(self, position: int) -> Self:
        """Return the text before a character as a prompt, which ends in no space."""
        cut = self.changed([(len(self.text[:position].rstrip(" ")), len(self.text), "")])
        return replace(cut, measured=[], scored_from=0)

    def around(self, position: int, characters: int) -> Self:
        """Return a copy that is cut to about so many characters, most of them before `position`."""
        if len(self.text) <= characters:
            return self
        start = max(position - 3 * characters // 4, 0)
        ends = [(0, start, ""), (start + characters, len(self.text), "")]
        cut = self.changed(change for change in ends if change[0] < change[1])
        return replace(cut, is_cut=True)

    def dumps(self) -> str:
        """Write it as JSON."""
        return json.dumps(asdict(self))

    @classmethod
    def loads(cls, stored: str) -> Self:
        """Read what `dumps` wrote."""
        fields = json.loads(stored)
        for name, sort in (("parts", Part), ("mentions", Place), ("measured", Place)):
            fields[name] = [sort(*one) for one in fields[name]]
        return cls(**fields)
