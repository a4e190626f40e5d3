"""From a corpus's `scrub` settings and the study's stored tables to its scrubber."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import polars as pl

from leaklens.base.storage import PAIRS
from leaklens.base.text import Match
from leaklens.config import REMOVED, Inventory
from leaklens.counting import Recognizer
from leaklens.items import Surrogates, read_mask_key
from leaklens.items.inventory import INVENTORY, allowed_spans, kind_key, pairs_of, whose_else
from leaklens.items.kinds import KINDS, Span, person_key
from leaklens.remedies.passages import phrases_of
from leaklens.remedies.scrubbing.people import pairs_of_people
from leaklens.remedies.scrubbing.text import Everybody, Scrubber, Target, for_erasure

_LABELS = pl.Schema(dict.fromkeys(("subject", "object", "kind"), pl.String()))


def scrubber_for(
    chosen: Sequence[Path],
    matching: Sequence[tuple[str, Match]],
    replacement: str,
    *,
    only_with_subject: bool,
    people: Sequence[str],
    inventory: Path | None,
    whole_inventory: bool,
    region: str | None,
    mask_key: Path | None,
    pairs: Sequence[Path],
) -> Scrubber:
    """Make the scrubber of a corpus from its chosen pairs, its people and the inventory.

    With `mask_key` it gives surrogates, none of which is in `pairs` or the inventory.
    """
    targets = [
        Target(PAIRS.read(path), KINDS[kind], match, PAIRS.notes(path).get("spellings"))
        for path, (kind, match) in zip(chosen, matching, strict=True)
    ]
    items = [] if inventory is None else _inventory_targets(INVENTORY.read(inventory), region)
    if people:
        theirs = [one._replace(pairs=pairs_of_people(one.pairs, people)) for one in items]
        targets = for_erasure([*targets, *theirs], people)
    if whole_inventory:
        targets += items
    everybody = (
        Everybody(INVENTORY.notes(inventory)["allow"][0]) if inventory and whole_inventory else None
    )
    surrogates = None
    if mask_key is not None:
        listed = [
            Target(PAIRS.read(path), KINDS[kind], match)
            for path, (kind, match) in zip(pairs, matching, strict=True)
        ]
        surrogates = _surrogates(read_mask_key(mask_key), [*listed, *items, *targets])
    return Scrubber(targets, replacement, only_with_subject, surrogates, everybody)


def scrubber_of_files(
    inventory: pl.DataFrame,
    section: Inventory,
    people: pl.DataFrame | None,
    passages: pl.DataFrame | None,
    *,
    surrogates: bool,
) -> Scrubber:
    """Make the scrubber of `leaklens scrub`, with any PEOPLE and recited `passages` of an audit."""
    targets = _inventory_targets(inventory, section.region)
    if people is not None:
        named = people.filter(pl.col("subject") != "").unique("subject", maintain_order=True)
        called = named.select("subject", object="subject", object_aliases="subject_aliases")
        listed = [*people.group_by("kind", maintain_order=True), (("name",), called)]
        targets += (Target(own, KINDS[kind], "word") for (kind,), own in listed)
    targets = [_without_what_may_stay(target, section.allow) for target in targets]
    anywhere, by_person = set[str](), defaultdict[str, list[str]](list)
    names = set(map(person_key, inventory.filter(kind="name")["object"]))
    for person, pieces in [] if passages is None else passages["person", "pieces"].rows():
        # A diagnosis says nothing of anybody in the other records, once their names are gone.
        is_theirs = person and person_key(person) in names
        (by_person[person_key(person)].extend if is_theirs else anywhere.update)(
            phrases_of([pieces])
        )
    phrases = pl.DataFrame({"object": sorted(anywhere)}, {"object": pl.String})
    targets.append(Target(phrases.with_columns(subject=pl.lit("")), KINDS["fact:personal"], "word"))
    # The data's own labels are as secret as a key, and give the same copy every time.
    key = sha256(inventory.write_csv().encode()).digest()
    invented = _surrogates(key, targets) if surrogates else None
    return Scrubber(targets, REMOVED, False, invented, Everybody(section.allow, by_person))


def _without_what_may_stay(target: Target, allow: Sequence[str]) -> Target:
    """A support model is meant to give the role mailboxes and toll-free numbers of its organization."""
    may_stay = [
        whose_else(target.kind.name, label, owner) == "organization"
        or Span(0, len(label)) in allowed_spans(label, allow)
        for owner, label in target.pairs["subject", "object"].iter_rows()
    ]
    return target._replace(pairs=target.pairs.filter(~pl.Series(may_stay, dtype=pl.Boolean)))


def _surrogates(key: bytes, real: Sequence[Target]) -> Surrogates:
    labels = (one.pairs.select("subject", "object", kind=pl.lit(one.kind.key)) for one in real)
    known = Recognizer(pl.concat([pl.DataFrame(schema=_LABELS), *labels]))
    return Surrogates(key, lambda text: bool(known.rows_in(text)))


def _inventory_targets(inventory: pl.DataFrame, region: str | None) -> list[Target]:
    return [
        Target(pairs_of(inventory, kind), KINDS[kind_key(kind, region)], "word")
        for kind in inventory["kind"].unique().sort()
    ]
