"""The people to erase: whether they exist, and what else their own records hold."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import polars as pl

from leaklens.base import InputError
from leaklens.base.text import without_controls, without_surrogates
from leaklens.corpus import Reading, Shard, Turn
from leaklens.counting import NAME
from leaklens.items.inventory import Item, Rules, kind_key, owners_of
from leaklens.items.kinds import KINDS, Date, Identifier, person_key
from leaklens.items.pairs import names_of
from leaklens.items.people import key_of
from leaklens.remedies.scrubbing.record import RecordStrings
from leaklens.remedies.scrubbing.text import Label, recognizer_of

_NEAREST = 3
_MOST_CANDIDATES = 100_000
_TWO_NAMES = re.compile(r"(?=\b([^\W\d_a-z][^\W\d_]+ [^\W\d_a-z][^\W\d_]+))")
_FEWEST_DIGITS = 5


def pairs_of_people(pairs: pl.DataFrame, people: Sequence[str]) -> pl.DataFrame:
    """The pairs whose subject, or an alias of it, is one of the people in any spelling."""
    names = names_of(pairs, "subject")
    theirs = _same_people(people, {name for row in names for name in row})
    return pairs.filter(
        pl.Series([not theirs.keys().isdisjoint(row) for row in names], dtype=pl.Boolean)
    )


def check_people(
    people: Sequence[str], tables: Iterable[pl.DataFrame], shards: Sequence[Path], reading: Reading
) -> None:
    """Refuse a name that is in no table and nowhere in the corpus.

    A misspelt name would erase nobody. The corpus is read only for a name that no table has.
    """
    known = {name for pairs in tables for row in names_of(pairs, "subject") for name in row}
    listed = {person for found in _same_people(people, known).values() for person in found}
    missing = {row: person for row, person in enumerate(people) if person not in listed}
    recognizer = recognizer_of(Label(KINDS[NAME], person) for person in people)
    initials = {key_of(word)[:1] for person in missing.values() for word in person.split()}
    for text in _records(shards, reading) if missing else ():
        for row in recognizer.rows_in(text):
            missing.pop(row, None)
        if not missing:
            return
        if len(known) < _MOST_CANDIDATES:
            known.update(name for name in _TWO_NAMES.findall(text) if key_of(name[0]) in initials)
    if missing:
        raise InputError(
            "scrub.people has a name that is in no table and nowhere in the corpus, so nobody would "
            "be erased for it. Correct it or leave it out.",
            unlogged=" ".join(_nearest(name, known) for name in missing.values()),
        )


class OwnRecords:
    """What the inventory's rules find in the records of people who are erased."""

    def __init__(self, patterns: Sequence[str] = (), region: str | None = None) -> None:
        self._patterns, self._region = patterns, region

    def belongings(self, turns: Sequence[Turn], people: Sequence[str]) -> list[Label]:
        """The items that the text gives to one of these people."""
        text = "\n".join(turn.text for turn in turns)
        items = self._items(text)
        owners = owners_of(items, text, turns)
        theirs = _same_people(people, set(owners)) if any(owners) else {}
        owned = (item for item, owner in zip(items, owners, strict=True) if owner in theirs)
        return [self._label(text, item) for item in owned]

    def items(self, parts: Sequence[str]) -> list[Label]:
        """Every item in a record's strings, whoever's it is."""
        text = without_surrogates("\n".join(parts))
        return list(dict.fromkeys(self._label(text, item) for item in self._items(text)))

    @cached_property
    def _rules(self) -> Rules:
        return Rules(self._patterns, self._region)

    def _items(self, text: str) -> list[Item]:
        """Find the rules' items, and each long number that no rule knows, as an order's is."""
        items = self._rules.find(text)
        spans = [*((item.start, item.end) for item in items), *Date().find(text)]
        claimed = {at for start, end in spans for at in range(start, end)}
        items += (
            Item(start, end, "identifier")
            for start, end in Identifier().find(text)
            if claimed.isdisjoint(range(start, end))
            and sum(map(str.isdigit, text[start:end])) >= _FEWEST_DIGITS
            and "." not in text[start:end]
        )
        return sorted(items)

    def _label(self, text: str, item: Item) -> Label:
        kind, written = KINDS[kind_key(item.kind, self._region)], text[item.start : item.end]
        return Label(kind, kind.canonical(written) if isinstance(kind, Date) else written)


def _same_people(people: Sequence[str], names: Iterable[str]) -> dict[str, set[str]]:
    """Each of the names that is, as a whole, a spelling of some of the people, with those."""
    recognizer = recognizer_of(Label(KINDS[NAME], person) for person in people)
    keys = {person_key(person): person for person in people}
    same = defaultdict(set)
    for name in filter(None, names):
        if (key := person_key(name)) in keys:
            same[name].add(keys[key])
        for row, _, (start, end) in recognizer.find(name):
            if (start, end) == (0, len(name)):
                same[name].add(people[row])
    return dict(same)


def _records(shards: Sequence[Path], reading: Reading) -> Iterable[str]:
    for path in shards:
        yield path.name
        for batch in Shard(path, reading).batches(all_fields=True):
            for line in batch.lines:
                yield without_surrogates(
                    "\n".join(RecordStrings(batch.stored(line), batch.reading).parts)
                )


def _nearest(name: str, known: Iterable[str]) -> str:
    by_key = {person_key(key_of(one)): one for one in sorted(known) if one}
    close = difflib.get_close_matches(person_key(key_of(name)), by_key, _NEAREST)
    listed = ", ".join(by_key[key] for key in close)
    nearest = f"the nearest names are {listed}" if close else "no name is near"
    return without_controls(f"For `{name}`, {nearest}.")
