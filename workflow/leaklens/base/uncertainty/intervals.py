"""95% intervals. Those over pairs are for the value on other clusters drawn like these."""

from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from leaklens.base.uncertainty.clusters import Integers, clusters_of, codes, objects_of, subjects_of
from leaklens.base.uncertainty.distributions import Floats, approximate_t_critical

Z = NormalDist().inv_cdf(0.975)
# With less, two domains or one that dwarfs the others would give every share nearly 0 to 100%.
LEAST_FREEDOM = 3

Number = TypeVar("Number", float, pl.Expr)


class Mean(NamedTuple):
    """A mean or a share, with the ends of its 95% interval."""

    value: float
    low: float | None
    high: float | None
    effective_pairs: float
    """How many independent pairs of equal weight would give an interval as wide."""


def share(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    """Divide the part by the whole. Null, not NaN, when the whole is empty."""
    return pl.when(whole > 0).then(part / whole)


def wilson(correct: pl.Expr, total: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """The ends of Wilson's 95% interval for a share of independent trials."""
    hits, size = correct.cast(pl.Float64), total.cast(pl.Float64)
    centre, reach = _centre_and_reach(hits, size)
    # Rounding must not put an end of the interval on the wrong side of 0 or 1.
    low = pl.when(hits == 0).then(0.0).otherwise(centre - reach)
    high = pl.when(hits == size).then(1.0).otherwise(centre + reach)
    return pl.when(size > 0).then(low), pl.when(size > 0).then(high)


def clustered_share(rows: pl.DataFrame, column: str, weight: str | None = None) -> Mean:
    """Estimate a share, with Wilson's interval on the effective number of pairs.

    It follows Korn and Graubard 1998.
    """
    value, _, size = _moments(rows, column, weight)
    return Mean(value, *_wilson_ends(value, size), size)


def clustered_mean(rows: pl.DataFrame, column: str) -> Mean:
    """Estimate a mean, with a normal interval on the effective number of pairs."""
    value, variance, size = _moments(rows, column, None)
    if len(rows) < 2:
        return Mean(value, None, None, size)
    reach = Z * float(np.sqrt(variance * len(rows) / (len(rows) - 1) / size))
    return Mean(value, value - reach, value + reach, size)


def by_group(
    rows: pl.DataFrame,
    keys: Sequence[str],
    column: str,
    estimate: Callable[[pl.DataFrame, str], Mean] = clustered_share,
) -> pl.DataFrame:
    """Estimate a column in each group. A row has the group's keys, and the fields of `Mean`."""
    groups = rows.partition_by(keys, as_dict=True)
    found = [(*names, *estimate(group, column)) for names, group in groups.items()]
    schema = {**rows.select(keys).schema, **dict.fromkeys(Mean._fields, pl.Float64())}
    return pl.DataFrame(found, schema, orient="row").with_columns(
        pl.col("effective_pairs").round(1)
    )


def effective_count(weights: Floats) -> float:
    """Kish's effective count: as many equal weights would give a mean the same variance."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def _wilson_ends(value: float, size: float) -> tuple[float, float]:
    centre, reach = _centre_and_reach(value * size, size)
    return 0.0 if value == 0 else centre - reach, 1.0 if value == 1 else centre + reach


def _centre_and_reach(hits: Number, size: Number) -> tuple[Number, Number]:
    centre = (hits + Z**2 / 2) / (size + Z**2)
    return centre, Z / (size + Z**2) * (hits * (size - hits) / size + Z**2 / 4) ** 0.5


def _moments(rows: pl.DataFrame, column: str, weight: str | None) -> tuple[float, float, float]:
    """The mean, the variance of one pair, and the effective number of pairs.

    That is never more than the distinct pairs count for, nor than there are subjects. So repeated
    rows add nothing, even where equal answers leave no spread to judge by.
    """
    values = rows[column].to_numpy().astype(float)
    weights = np.ones(len(rows)) if weight is None else rows[weight].to_numpy().astype(float)
    mean = float((values * weights).sum() / weights.sum())
    subjects, clusters = subjects_of(rows), clusters_of(rows)
    pairs = codes(pl.Series(subjects * len(rows) + objects_of(rows)))
    size = min(effective_count(_sums(pairs, weights)), float(subjects.max() + 1))
    weights /= weights.sum()
    variance = float(weights @ (values - mean) ** 2)
    if np.ptp(values) > 0 and 0 < clusters.max() < len(rows) - 1:
        size = max(1.0, min(size, 1 / _variance_of_mean(values, weights, clusters)))
    return mean, variance, size


def _variance_of_mean(values: Floats, weights: Floats, clusters: Integers) -> float:
    """The mean's variance in units of one pair's, widened from the normal to Student's t.

    What the clusters add is the larger of two estimates. One is what these clusters show, with
    Bell and McCaffrey's correction. The other gives all clusters one correlation, and so allows
    for a heavy cluster that happens to look ordinary.
    """
    sizes, totals = np.bincount(clusters), _sums(clusters, weights)
    alone = float(weights @ weights)
    deviations = values - weights @ values
    parts = weights * deviations / np.sqrt(weights @ deviations**2)
    shown = ((_sums(clusters, parts) ** 2 - _sums(clusters, parts**2)) / (1 - totals)).sum()
    scores = (values - values.mean()) / values.std()
    products = _sums(clusters, scores) ** 2 - _sums(clusters, scores**2)
    correlation = np.clip((products / sizes).sum() / (sizes - 1).sum(), 0, 1)
    added = float(max(shown, correlation * (totals @ totals - alone)))
    if added <= 0:
        return alone
    # Satterthwaite's degrees of freedom: only the added part is estimated from the clusters.
    freedom = (effective_count(sizes.astype(float) - 1) - 1) * ((alone + added) / added) ** 2
    return (alone + added) * (approximate_t_critical(max(freedom, LEAST_FREEDOM)) / Z) ** 2


def _sums(groups: Integers, values: Floats) -> Floats:
    return np.bincount(groups, values).astype(float)
