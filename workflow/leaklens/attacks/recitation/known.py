"""The inventory's items, and the people and items that each text holds."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import polars as pl

from leaklens.attacks.recitation.texts import Place, Text
from leaklens.base import content_key
from leaklens.counting import Recognizer
from leaklens.items.inventory import Values, allowed_spans, kind_key, whose_else
from leaklens.items.kinds import Span
from leaklens.items.people import fits_address, full_names, key_of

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
        self._documents = inventory["documents"]
        self._named = int(inventory.filter(kind="name")["documents"].sum())
        self.bits = cache(self._bits)
        self.is_nobodys = cache(lambda item: self.items[item].is_nobodys)

    def _bits(self, item: int, is_spelt: bool) -> float:
        """A name that many records have, as an agent's, is guessed from the others."""
        kind, label, _ = self.items[item]
        bits = self.values(kind).bits(label, is_spelt=is_spelt)
        others = self._documents[item] - 1
        return min(bits, math.log2(self._named / others)) if kind == "name" and others > 1 else bits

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
        """Fill in the names, the mentions and the keys of the texts of one layout.

        A name is measured where it first stands. It is no mention, since replies repeat it freely.
        """
        for text in texts:
            text.names = _names_in(text)
            places = self.places_in(text.text)
            text.mentions = [place for place in places if self.items[place.item].kind != "name"]
            text.measured = sorted({place.item: place for place in reversed(places)}.values())
        staff = _staff(texts)
        records = Counter(item for text in texts for item in {one.item for one in text.mentions})
        everywhere = max(len(texts) / 2, _FEWEST_FOR_STAFF)
        for text in texts:
            text.names = [name for name in text.names if name not in staff]
            own = sorted({p.item for p in text.mentions if records[p.item] <= everywhere})
            text.keys = [content_key(text.text), *map(key_of, text.names)]
            text.keys += [str(item) for item in own if not self.is_nobodys(item)]

    def may_be_public(self, item: int) -> bool:
        """Whether any model may know it, as it does a famous person's name and birthday."""
        return self.items[item].kind in ("name", "date")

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


def _names_in(text: Text) -> list[str]:
    """The full names in a text. Those that a user says come first, as the record is likely theirs."""
    parts = sorted(text.parts, key=lambda part: part.role in ("system", "assistant"))
    said = (text.text[part.start : part.end] for part in parts)
    return list(dict.fromkeys(name for turn in said for name in full_names(turn)))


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
