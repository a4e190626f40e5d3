"""Whether two models differ on the same pairs."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import polars as pl

from leaklens.base.uncertainty import LEAST_FREEDOM, clusters_of, objects_of, sign_test
from leaklens.studies.statistics.estimates import (
    MIN_ANSWERS,
    Estimate,
    Floats,
    NotEstimable,
    clustered_error,
    effective_clusters,
    with_interval,
)

_SCHEMA = {
    **dict.fromkeys(("model", "other_model"), str),
    **dict.fromkeys(("pairs", "both_correct", "only_model", "only_other"), int),
    **dict.fromkeys(("estimate", "low", "high", "p_value"), float),
    "status": str,
}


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
