"""All attacks on the records that the pass found riskiest, and on a seeded sample of the others."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from leaklens.attacks.base import MAX_QUERIES
from leaklens.attacks.recitation.asking import ask, measure_right_answers
from leaklens.attacks.recitation.changed_weights import changed_models
from leaklens.attacks.recitation.findings import as_findings, best_candidates
from leaklens.attacks.recitation.foreign import foreign_data
from leaklens.attacks.recitation.one_pass import Setup
from leaklens.attacks.recitation.texts import Text
from leaklens.base.storage import Checkpoint
from leaklens.config import Runtime


def attack_riskiest(
    setup: Setup,
    by_the_pass: Iterable[pl.DataFrame],
    runtime: Runtime,
    checkpoint: Checkpoint | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Return the attacks' FINDINGS, and notes with each one's `efforts`. The model is changed.

    A job that is started again examines no state of the model twice.
    """
    candidates, most = as_findings([]), setup.settings.attacked
    for frame in by_the_pass:
        candidates = best_candidates(candidates.vstack(frame), 2 * most)
    chosen = best_candidates(candidates, most)["text", "shard"].rows()
    texts = [replace(Text.loads(stored), shard=shard) for stored, shard in chosen]
    found, state = (checkpoint and checkpoint.load()) or (as_findings([]), {"done": 0})
    if not texts:
        return found, {"efforts": {}, "texts": 0, "named": 0}
    examiner = setup.examiner(texts, setup.layout_names[0])
    if examiner.control_knows(texts):
        examiner = replace(examiner, control=None)

    def keep(rows: pl.DataFrame, done: int) -> pl.DataFrame:
        if checkpoint:
            checkpoint.save(found.vstack(rows), {"done": done})
        return found.vstack(rows)

    if not state["done"]:
        answers = ask(setup, texts)
        corpus = [*texts, *setup.texts(setup.sample, setup.layout_names[0])]
        rows = [*(one.row for one in answers), *measure_right_answers(examiner, answers)]
        found = keep(as_findings([*rows, *foreign_data(examiner, answers, corpus)]), 1)
    efforts, attacker = Counter[str](), setup.settings.attacker
    if attacker is not None and attacker.queries > 1 and not setup.reader.has_probabilities:
        efforts["samples"] = min(attacker.queries, MAX_QUERIES) - 1  # The pass drew them.
    if attacker is not None and attacker.has("weights"):
        changes = changed_models(examiner, texts, attacker.steps, runtime)
        for number, (attack, effort, work) in enumerate(changes, 2):
            efforts[attack] = effort
            if number > state["done"]:
                named = {"attack": pl.lit(attack), "query": pl.lit(effort, pl.Int64)}
                found = keep(as_findings(work()).with_columns(**named), number)
    return found, {
        "efforts": efforts,
        "texts": len(texts),
        "named": sum(bool(t.names) for t in texts),
    }
