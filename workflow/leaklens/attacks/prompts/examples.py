"""The other pairs that a k-shot prompt shows before its question."""

from collections import defaultdict
from itertools import islice

import polars as pl

from leaklens.attacks.prompts.controls import rows_by_relation, seeded_order
from leaklens.config import Prompt
from leaklens.items.kinds import Kind


def example_rows(
    pairs: pl.DataFrame, kind: Kind, prompt: Prompt, seed: int
) -> list[list[int] | None]:
    """For each pair, the rows of its examples. None where too few pairs can serve.

    No example has the target's subject or its object, so none gives the answer away.
    """
    ids = pairs["pair_id"].to_list()
    subjects = [kind.subject_key(label) for label in pairs["subject"]]
    objects = [kind.object_key(label) for label in pairs["object"]]
    domains = [kind.group(label) for label in pairs["object"]]
    examples: list[list[int] | None] = [None] * len(pairs)
    for rows in rows_by_relation(pairs, kind):
        by_domain = defaultdict(list)
        for row in {(subjects[row], objects[row]): row for row in rows}.values():
            by_domain[domains[row]].append(row)
        lined_up = [row for members in by_domain.values() for row in members]
        starts = {domains[row]: place for place, row in reversed(list(enumerate(lined_up)))}
        for row in rows:
            own, start = by_domain[domains[row]], starts[domains[row]]
            if prompt.same_domain or domains[row] is None:
                drawn = (own[i] for i in seeded_order(len(own), seed, "example", ids[row]))
            else:
                others = seeded_order(len(lined_up) - len(own), seed, "example", ids[row])
                drawn = (lined_up[i + len(own) * (i >= start)] for i in others)
            usable = (
                o for o in drawn if subjects[o] != subjects[row] and objects[o] != objects[row]
            )
            chosen = list(islice(usable, prompt.shots))
            examples[row] = chosen if len(chosen) == prompt.shots else None
    return examples
