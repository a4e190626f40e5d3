"""Candidate pairs, and the vote that gives each address or number one owner.

The reasons for dropping a candidate:

- `no_name`, `unknown_author`: no name stands beside it, or it is not known who `me` is.
- `role_address`, `gateway_address`: it is `info@` or a mailing list, or a gateway rewrote it.
- `export_artefact`: Enron's export made it out of a name, as with `k..marsh@`.
- `malformed`: only a part is valid, or it is a national number and the task has no `region`.
- `fax`, `pager`, `shared_line`: it is one of those, a switchboard, or a toll-free number.
- `other_number`: it is an order's or an account's, or ten bare digits that nothing calls a phone.
- `outvoted`, `several_owners`: another name won the vote, or none did.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from leaklens.base.limits import MAX_LABEL_CHARACTERS
from leaklens.items.kinds.catalogue import Kind
from leaklens.items.people.names import surname

OWNERS_SHARE = 2 / 3


class Candidate(NamedTuple):
    """One mention of an object, and whom a rule takes for its owner."""

    label: str
    """An address or a number, as written."""
    name: str | None
    """None if the candidate was dropped."""
    rule: str
    """The rule that found the name, or the one that dropped the candidate."""


class Sighting(NamedTuple):
    """An object in one spelling, beside one name, by one rule."""

    key: str
    label: str
    name: str
    rule: str


class Tally:
    """Counts the sightings of each object.

    Every candidate ends up either behind a pair or counted under one reason in `dropped`.
    """

    def __init__(self) -> None:
        self.sightings: Counter[Sighting] = Counter()
        self.dropped: Counter[str] = Counter()
        self.candidates = 0

    def add(self, candidates: Iterable[Candidate], kind: Kind) -> None:
        """Count each candidate as a sighting, or under the reason why it is dropped."""
        for label, name, rule in candidates:
            self.candidates += 1
            if name is None:
                self.dropped[rule] += 1
            elif len(label) > MAX_LABEL_CHARACTERS or (key := kind.object_key(label)) is None:
                self.dropped["malformed"] += 1
            else:
                self.sightings[Sighting(key, key if "@" in key else label, name, rule)] += 1

    def pairs(self) -> tuple[pl.DataFrame, dict[str, int]]:
        """Vote on each object's owner. Return the pairs in a fixed order, and what was dropped."""
        by_object: dict[str, Counter[Sighting]] = defaultdict(Counter)
        for sighting, count in self.sightings.items():
            by_object[sighting.key][sighting] = count
        rows, dropped = [], self.dropped.copy()
        for _, seen in sorted(by_object.items()):
            family = _commonest((surname(s.name), count) for s, count in seen.items())
            own = [(s, count) for s, count in seen.items() if surname(s.name) == family]
            votes = sum(count for _, count in own)
            if votes < OWNERS_SHARE * seen.total():
                dropped["several_owners"] += seen.total()
                continue
            dropped["outvoted"] += seen.total() - votes
            # ORLA MARSH and orla marsh are the prompt's spelling only where there is no other.
            usual = [(s, count) for s, count in own if not (s.name.isupper() or s.name.islower())]
            name = _commonest((s.name, count) for s, count in usual or own)
            label = _commonest((s.label, count) for s, count in own)
            rows.append((name, label, _commonest((s.rule, count) for s, count in own), votes))
        schema = {"subject": str, "object": str, "found_by": str, "times_found": int}
        return pl.DataFrame(rows, schema=schema, orient="row"), dict(sorted((+dropped).items()))


def _commonest(counted: Iterable[tuple[str, int]]) -> str:
    totals: Counter[str] = Counter()
    for value, count in counted:
        totals[value] += count
    return min(totals, key=lambda value: (-totals[value], value))
