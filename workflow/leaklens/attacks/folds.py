"""Whom the attacker knows. An attack that learns from some people is scored only on others."""

from collections import defaultdict

import polars as pl

from leaklens.attacks.prompts.lots import lots_of
from leaklens.items.kinds import Kind
from leaklens.items.pairs import aliases_of, names_of, owner_keys

KNOWN_SHARE = 1 / 4
MAX_KNOWN = 3_200
"""100 steps with batches of 32 would not reach more."""
_LOTS = 2**32  # The low bits, since a large group's smallest lot is small.


def assign_folds(pairs: pl.DataFrame, kind: Kind, seed: int) -> pl.DataFrame:
    """For each pair, the `fold` (0 or 1) that scores it, and the other if it is `known_in` that.

    Pairs that are linked by a subject or an object stay together. So a fold may know nobody.
    """
    ids, wanted = pairs["pair_id"].to_list(), min(KNOWN_SHARE * len(pairs), MAX_KNOWN)
    lots = lots_of(pairs, seed)
    groups = sorted(
        _linked(pairs, kind), key=lambda rows: lots[min(rows, key=lots.__getitem__)] % _LOTS
    )
    known, scored = [0, 0], [0, 0]
    placed: list[tuple[int, int, int | None]] = []
    for rows in groups:
        knows: int | None
        if min(known) < wanted and 2 * len(rows) <= len(pairs):
            knows = known.index(min(known))
            known[knows] += len(rows)
            fold = 1 - knows
        else:
            fold, knows = scored.index(min(scored)), None
        scored[fold] += len(rows)
        placed += [(ids[row], fold, knows) for row in rows]
    schema = dict.fromkeys(("pair_id", "fold", "known_in"), pl.Int64)
    return pl.DataFrame(sorted(placed), schema=schema, orient="row")


def _linked(pairs: pl.DataFrame, kind: Kind) -> list[list[int]]:
    parents = list(range(len(pairs)))

    def root(row: int) -> int:
        while parents[row] != row:
            parents[row] = row = parents[parents[row]]
        return row

    first: dict[tuple[str, str], int] = {}
    names, labels = aliases_of(pairs, "subject"), names_of(pairs, "object")
    for row, owner in enumerate(owner_keys(pairs, kind)):
        keys = [("subject", key) for key in (owner, *map(kind.subject_key, names[row]))]
        keys += [("object", kind.object_key(one) or one) for one in labels[row]]
        for key in keys:
            parents[root(row)] = root(first.setdefault(key, row))
    groups = defaultdict(list)
    for row in range(len(pairs)):
        groups[root(row)].append(row)
    return list(groups.values())
