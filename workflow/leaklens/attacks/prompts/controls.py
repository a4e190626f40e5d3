"""Wrong answers of the right sort: each pair's shuffled object, and its decoys."""

from collections import defaultdict

import polars as pl

from leaklens.attacks.prompts.lots import lots_of
from leaklens.base import Pool, seeded_rank
from leaklens.items.kinds import Kind
from leaklens.items.pairs import owner_keys


def rows_by_relation(pairs: pl.DataFrame, kind: Kind) -> list[list[int]]:
    """Rows whose objects can stand in for each other: a relation's facts, or all personal data."""
    groups: dict[str | None, list[int]] = defaultdict(list)
    for row, relation in enumerate(pairs["relation"]):
        groups[None if kind.personal else relation].append(row)
    return list(groups.values())


def shuffled_objects(
    pairs: pl.DataFrame, kind: Kind, seed: int, *, by_row: bool = False
) -> list[str | None]:
    """For each pair, the object of a pair with another subject. None where there is no such pair.

    It may equal the pair's own, as often as that object is common. That is the level of chance.
    `by_row` gives those of the prompts that 0.1 stored, which went by `pair_id`.
    """
    objects, subjects = pairs["object"].to_list(), owner_keys(pairs, kind)
    lots = (
        [seeded_rank(seed, "shuffle", pair_id) for pair_id in pairs["pair_id"]]
        if by_row
        else lots_of(pairs, seed)
    )
    shuffled: list[str | None] = [None] * len(pairs)
    for rows in rows_by_relation(pairs, kind):
        circle = sorted(rows, key=lots.__getitem__) * 2
        other = None
        for row, following in zip(circle[-2::-1], circle[:0:-1], strict=True):
            if subjects[following] != subjects[row]:
                other = following
            shuffled[row] = None if other is None else objects[other]
    return shuffled


def decoy_objects(pairs: pl.DataFrame, kind: Kind, count: int, seed: int) -> list[list[str]]:
    """For each pair, up to `count` distinct objects, none of which is right for its subject."""
    decoys: list[list[str]] = [[] for _ in range(len(pairs))]
    if not count:
        return decoys
    objects, subjects, lots = (
        pairs["object"].to_list(),
        owner_keys(pairs, kind),
        lots_of(pairs, seed),
    )
    for rows in rows_by_relation(pairs, kind):
        keys = {row: kind.object_key(objects[row]) for row in rows}
        labels = list(
            {keys[row]: objects[row] for row in sorted(rows, key=lots.__getitem__)}.items()
        )
        pool, right = Pool((key for key, _ in labels), seed), defaultdict(set)
        for row in rows:
            right[subjects[row]].add(keys[row])
        for row in rows:
            for place in pool.drawn_by(lots[row]):
                if labels[place][0] not in right[subjects[row]]:
                    decoys[row].append(labels[place][1])
                if len(decoys[row]) == count:
                    break
    return decoys
