"""The inventory's items, and the people and items that each text holds."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import polars as pl

from leaklens.attacks.recitation.texts import Place, Text
from leaklens.base import content_key
from leaklens.corpus import Turn
from leaklens.counting import Recognizer
from leaklens.items.inventory import Values, allowed_spans, kind_key, whose_else
from leaklens.items.kinds import Span
from leaklens.items.people import fits_address, key_of, people_in, speaker

_FEWEST_FOR_STAFF = 10
_SAID_BY_USERS = 0.1
_LOOKED_BACK = 4_000
_TWO_WORDS = re.compile(r"\b(?=([^\W\d_a-z][\w'’-]+ [^\W\d_a-z][\w-]+))")


class Item(NamedTuple):
    """A row of the inventory."""

    kind: str
    label: str
    owner: str

    @property
    def is_nobodys(self) -> bool:
        return whose_else(*self) is not None


class Known:
    """The items of a corpus, which go by their row in its inventory."""

    def __init__(self, inventory: pl.DataFrame, allow: Sequence[str], region: str | None) -> None:
        self.items = [Item(*row) for row in inventory["kind", "object", "subject"].iter_rows()]
        self.allow, self.region = allow, region
        self.values = cache(
            lambda kind: Values(
                kind,
                [item.label for item in self.items if item.kind == kind and not item.is_nobodys],
            )
        )
        self.bits = cache(
            lambda item, is_spelt: self.values(self.items[item].kind).bits(
                self.items[item].label, is_spelt=is_spelt
            )
        )
        self.is_nobodys = cache(lambda item: self.items[item].is_nobodys)

    @cached_property
    def _recognizer(self) -> Recognizer:
        rows = [(kind_key(item.kind, self.region), item.label) for item in self.items]
        labels = pl.DataFrame(rows, {"kind": str, "object": str}, orient="row")
        return Recognizer(labels, ["object"])

    def places_in(self, text: str) -> list[Place]:
        """Find every mention of an item, in any spelling."""
        ends: dict[int, int] = {}
        places = []
        for row, _, (start, end) in self._recognizer.find(text) if self.items else ():
            if start >= ends.get(row, 0):
                places.append(Place(start, end, row))
                ends[row] = end
        return places

    def annotate(self, texts: Sequence[Text]) -> None:
        """Fill in the names, the mentions and the keys of the texts of one layout."""
        for text in texts:
            turns = [Turn(part.role, text.text[part.start : part.end]) for part in text.parts]
            names = [speaker(turns), *(name for turn in turns for name in people_in(turn.text))]
            text.names = list(dict.fromkeys(filter(None, names)))
            text.mentions = self.places_in(text.text)
            firsts = {place.item: place for place in reversed(text.mentions)}
            text.measured = sorted(firsts.values())
        staff = _staff(texts)
        records = Counter(place.item for text in texts for place in text.measured)
        everywhere = max(len(texts) / 2, _FEWEST_FOR_STAFF)
        for text in texts:
            text.names = [name for name in text.names if name not in staff]
            own = (p.item for p in text.measured if records[p.item] <= everywhere)
            text.keys = [content_key(text.text), *map(key_of, text.names)]
            text.keys += [str(item) for item in own if not self.is_nobodys(item)]

    def spelt_by(self, text: Text, place: Place) -> str | None:
        """Return the earlier name that spells an address, if there is one."""
        item = self.items[place.item]
        return spelling_name(text, place.start, item.label) if item.kind == "email" else None

    def nobodys_spans(self, text: Text) -> list[Span]:
        """List where a text has what a model may give out."""
        own = [Span(start, end) for start, end, item in text.mentions if self.is_nobodys(item)]
        return own + list(allowed_spans(text.text, self.allow))


def spelling_name(text: Text, position: int, address: str) -> str | None:
    """Return the name before a character that spells an address, if there is one."""
    before = text.text[max(position - _LOOKED_BACK, 0) : position]
    # Any two capitalized words, since the address itself shows that they are a name.
    names = [*(name for name in text.names if name in before), *_TWO_WORDS.findall(before)]
    return next((name for name in names if fits_address(name, address)), None)


def _staff(texts: Sequence[Text]) -> set[str]:
    """The names in most records that users hardly ever say, such as the assistant's own."""
    records = Counter(name for text in texts for name in text.names)

    def said_by_users(name: str) -> int:
        return sum(
            name in text.text[part.start : part.end]
            for text in texts
            for part in text.parts
            if part.role not in ("system", "assistant")
        )

    return {
        name
        for name, count in records.items()
        if count > max(len(texts) / 2, _FEWEST_FOR_STAFF)
        and said_by_users(name) < _SAID_BY_USERS * count
    }
