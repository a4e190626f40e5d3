"""The other pairs that a k-shot prompt shows before its question."""

from collections import defaultdict
from itertools import islice

import polars as pl

from leaklens.attacks.prompts.controls import rows_by_relation
from leaklens.attacks.prompts.lots import lots_of
from leaklens.base import Pool
from leaklens.config import Prompt
from leaklens.items.kinds import Kind


def example_rows(
    pairs: pl.DataFrame, kind: Kind, prompt: Prompt, seed: int
) -> list[list[int] | None]:
    """For each pair, the rows of its examples. None where too few pairs can serve.

    No example has the target's subject or its object, so none gives the answer away.
    """
    lots = lots_of(pairs, seed)
    subjects = [kind.subject_key(label) for label in pairs["subject"]]
    objects = [kind.object_key(label) for label in pairs["object"]]
    domains = [kind.group(label) for label in pairs["object"]]
    examples: list[list[int] | None] = [None] * len(pairs)
    for rows in rows_by_relation(pairs, kind):
        by_lot, askers = sorted(rows, key=lots.__getitem__), defaultdict(list)
        distinct = list({(subjects[row], objects[row]): row for row in by_lot}.values())
        for row in rows:
            askers[domains[row]].append(row)
        everyone, kept = Pool(map(lots.__getitem__, distinct), seed), set(distinct)
        for domain, own in askers.items():
            members, pool, wants_own = distinct, everyone, prompt.same_domain or domain is None
            # Draws from everyone would mostly miss.
            if wants_own or 2 * len(own) > len(rows):
                shown = own if wants_own else (row for row in rows if domains[row] != domain)
                members = sorted(set(shown) & kept)
                pool = Pool(map(lots.__getitem__, members), seed)
            for row in own:
                usable = (
                    other
                    for other in map(members.__getitem__, pool.drawn_by(lots[row]))
                    if wants_own or domains[other] != domain
                    if subjects[other] != subjects[row] and objects[other] != objects[row]
                )
                chosen = list(islice(usable, prompt.shots))
                examples[row] = chosen if len(chosen) == prompt.shots else None
    return examples
