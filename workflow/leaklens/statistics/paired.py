"""Whether two models differ on the same pairs."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import polars as pl
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from leaklens.statistics.estimates import (
    MIN_ANSWERS,
    Estimate,
    Flags,
    Integers,
    NotEstimable,
    clustered_error,
    codes,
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
        both = (
            by_model[model]
            .select("pair_id", "object", "correct")
            .join(
                by_model[other].select("pair_id", other="correct"),
                on="pair_id",
                maintain_order="left",
            )
        )
        own, others = both["correct"].to_numpy(), both["other"].to_numpy()
        cells = [int(cell.sum()) for cell in (own & others, own & ~others, ~own & others)]
        found = _difference(own, others, codes(both["object"]))
        rows.append((model, other, len(both), *cells, *found[1:5], found.status))
    table = pl.DataFrame(rows, schema=_SCHEMA, orient="row")
    adjusted = table["p_value"].to_numpy().copy()
    if (tested := ~np.isnan(adjusted)).any():
        adjusted[tested] = multipletests(adjusted[tested], method="holm")[1]
    return table.insert_column(-1, pl.Series("p_holm", adjusted, nan_to_null=True))


def _difference(own: Flags, others: Flags, clusters: Integers) -> Estimate:
    if len(np.unique(clusters[own != others])) < MIN_ANSWERS:
        reason = NotEstimable(f"the models disagree on fewer than {MIN_ANSWERS} objects")
        return Estimate("", status=reason.status)
    gains = own.astype(float) - others
    error = clustered_error((gains - gains.mean()) / len(gains), clusters)
    found = with_interval("", float(gains.mean()), error, int(clusters.max()) + 1)
    # McNemar's exact test holds for few pairs, and the clustered one for pairs that share objects.
    exact = mcnemar([[0, (gains > 0).sum()], [(gains < 0).sum(), 0]], exact=True).pvalue
    return found._replace(p_value=max(float(exact), found.p_value or 0.0))
