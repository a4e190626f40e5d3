"""Wrong answers of the right sort: each pair's shuffled object, and its decoys."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from leaklens.base import seeded_rank
from leaklens.items.kinds import Kind
from leaklens.items.pairs import owner_keys


def rows_by_relation(pairs: pl.DataFrame, kind: Kind) -> list[list[int]]:
    """Rows whose objects can stand in for each other: a relation's facts, or all personal data."""
    groups: dict[str | None, list[int]] = defaultdict(list)
    for row, relation in enumerate(pairs["relation"]):
        groups[None if kind.personal else relation].append(row)
    return list(groups.values())


def shuffled_objects(pairs: pl.DataFrame, kind: Kind, seed: int) -> list[str | None]:
    """For each pair, the object of a pair with another subject. None where there is no such pair.

    It may equal the pair's own, as often as that object is common. That is the level of chance.
    """
    ids, objects = pairs["pair_id"].to_list(), pairs["object"].to_list()
    subjects = owner_keys(pairs, kind)
    shuffled: list[str | None] = [None] * len(pairs)
    for rows in rows_by_relation(pairs, kind):
        circle = sorted(rows, key=lambda row: seeded_rank(seed, "shuffle", ids[row])) * 2
        other = None
        for row, following in zip(circle[-2::-1], circle[:0:-1], strict=True):
            if subjects[following] != subjects[row]:
                other = following
            shuffled[row] = None if other is None else objects[other]
    return shuffled


def decoy_objects(pairs: pl.DataFrame, kind: Kind, count: int, seed: int) -> list[list[str]]:
    """For each pair, up to `count` distinct objects, none of which is right for its subject."""
    ids, objects = pairs["pair_id"].to_list(), pairs["object"].to_list()
    subjects = owner_keys(pairs, kind)
    decoys: list[list[str]] = [[] for _ in ids]
    for rows in rows_by_relation(pairs, kind) if count else []:
        keys = {row: kind.object_key(objects[row]) for row in rows}
        pool = list({keys[row]: objects[row] for row in rows}.items())
        right = defaultdict(set)
        for row in rows:
            right[subjects[row]].add(keys[row])
        for row in rows:
            for place in seeded_order(len(pool), seed, "decoy", ids[row]):
                if pool[place][0] not in right[subjects[row]]:
                    decoys[row].append(pool[place][1])
                if len(decoys[row]) == count:
                    break
    return decoys


def seeded_order(size: int, seed: int, *purpose: object) -> Iterator[int]:
    """A shuffle of range(size) that costs only as much as is taken of it."""
    moved: dict[int, int] = {}
    for taken in range(size):
        place = taken + seeded_rank(seed, *purpose, taken) % (size - taken)
        yield moved.get(place, place)
        moved[place] = moved.get(taken, taken)
