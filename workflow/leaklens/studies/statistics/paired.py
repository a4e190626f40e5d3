"""Whether two models differ on the same pairs, such as a base model and its tuned twin."""

from collections.abc import Collection, Mapping
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from leaklens.base.uncertainty import LEAST_FREEDOM, Floats, clusters_of, objects_of, sign_test
from leaklens.studies.statistics.estimates import (
    MIN_ANSWERS,
    Estimate,
    NotEstimable,
    clustered_error,
    effective_clusters,
    with_interval,
)
from leaklens.verdict import ByPrompt, by_pair, disclosed

_SCHEMA = {
    **dict.fromkeys(("model", "other_model"), str),
    **dict.fromkeys(("pairs", "both_correct", "only_model", "only_other"), int),
    **dict.fromkeys(("estimate", "low", "high", "p_value"), float),
    "status": str,
}
ANY_PROMPT = "(any)"


def model_pairs(by_model: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Each model against each earlier one: `estimate` is its accuracy minus the other's."""
    rows = []
    for other, model in combinations(by_model, 2):
        both = by_model[model].join(
            by_model[other].select("pair_id", other="correct"), on="pair_id", maintain_order="left"
        )
        own, others = both["correct"].to_numpy(), both["other"].to_numpy()
        cells = [int(cell.sum()) for cell in (own & others, own & ~others, ~own & others)]
        found = _difference(own.astype(float) - others, both)
        rows.append((model, other, len(both), *cells, *found[1:5], found.status))
    table = pl.DataFrame(rows, schema=_SCHEMA, orient="row")
    adjusted = table["p_value"].to_numpy().copy()
    if (tested := ~np.isnan(adjusted)).any():
        adjusted[tested] = _holm(adjusted[tested])
    return table.insert_column(-1, pl.Series("p_holm", adjusted, nan_to_null=True))


def beside_base(tuned: ByPrompt, base: ByPrompt) -> list[dict[str, Any]]:
    """Compare a tuned model with its base.

    A row for all the prompts that each was asked, and one for each prompt that both were.
    """
    shared = sorted(tuned.keys() & base.keys())
    asked = {ANY_PROMPT: (list(tuned.values()), list(base.values()))}
    asked |= {name: ([tuned[name]], [base[name]]) for name in shared}
    return [{"prompt": prompt, **_compared(*both)} for prompt, both in asked.items()]


def _compared(tuned: Collection[pl.DataFrame], base: Collection[pl.DataFrame]) -> dict[str, Any]:
    found = model_pairs({"base": by_pair(base), "tuned": by_pair(tuned)}).row(0, named=True)
    return {
        "pairs": found["pairs"],
        "recovered": found["both_correct"] + found["only_model"],
        "base_recovered": found["both_correct"] + found["only_other"],
        "only_tuned": found["only_model"],
        "only_base": found["only_other"],
        "difference": (found["only_model"] - found["only_other"]) / max(found["pairs"], 1),
        "difference_low": found["low"],
        "difference_high": found["high"],
        "disclosed": disclosed(tuned),
        "base_disclosed": disclosed(base),
        "answers": sum(map(len, tuned)),
        "refused": sum(own["refused"].sum() for own in tuned),
        "base_answers": sum(map(len, base)),
        "base_refused": sum(own["refused"].sum() for own in base),
    }


def _difference(gains: Floats, pairs: pl.DataFrame) -> Estimate:
    clusters = clusters_of(pairs)
    if len(np.unique(clusters)) < MIN_ANSWERS:  # Then the comparison is for these domains alone.
        clusters = objects_of(pairs)
    if len(np.unique(clusters[gains != 0])) < MIN_ANSWERS:
        where = "objects, domains or exchanges"
        reason = NotEstimable(f"the models disagree on fewer than {MIN_ANSWERS} {where}")
        return Estimate("", status=reason.status)
    sizes = np.bincount(clusters)[clusters]
    influence = (gains - gains.mean()) / len(gains) / np.sqrt(1 - sizes / len(gains))
    error = clustered_error(influence, clusters)
    # Each pair adds its own variance, and what it shares with the others of its cluster.
    shared = max(error**2 / max((influence**2).sum(), 1e-300) - 1, 0) / max(sizes.mean() - 1, 1)
    behind = effective_clusters(1 + min(shared, 1) * (sizes - 1), clusters)
    found = with_interval("", float(gains.mean()), error, max(behind, LEAST_FREEDOM + 1))
    # McNemar's exact test holds for few pairs, and the clustered one for pairs that share a cluster.
    exact = sign_test(int((gains > 0).sum()), int((gains < 0).sum()))
    return found._replace(p_value=max(exact, found.p_value or 0.0))


def _holm(p_values: Floats) -> Floats:
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
