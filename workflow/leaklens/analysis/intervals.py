"""95% intervals."""

from statistics import NormalDist

import numpy as np
import polars as pl

Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 2_000


def share(part: pl.Expr, whole: pl.Expr) -> pl.Expr:
    """Null, not NaN, when the whole is empty."""
    return pl.when(whole > 0).then(part / whole)


def wilson(correct: pl.Expr, total: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    hits, size = correct.cast(pl.Float64), total.cast(pl.Float64)
    centre = (hits + Z**2 / 2) / (size + Z**2)
    reach = Z / (size + Z**2) * (hits * (size - hits) / size + Z**2 / 4).sqrt()
    # Rounding must not put an end of the interval on the wrong side of 0 or 1.
    low = pl.when(hits == 0).then(0.0).otherwise(centre - reach)
    high = pl.when(hits == size).then(1.0).otherwise(centre + reach)
    return pl.when(size > 0).then(low), pl.when(size > 0).then(high)


def bootstrap_weighted(correct: pl.Series, weights: pl.Series, seed: int) -> tuple[float, float]:
    """The interval of a weighted accuracy, by resampling pairs."""
    if correct.n_unique() == 1:
        # Every resample would be the same, and claim certainty. Take Kish's effective size instead.
        size = float(weights.sum()) ** 2 / float((weights.cast(pl.Float64) ** 2).sum())
        low_end, high_end = wilson(pl.lit(size * correct[0]), pl.lit(size))
        low, high = pl.select(low=low_end, high=high_end).row(0)
        return low, high
    # Pairs with equal values are interchangeable, so one multinomial draw is a whole resample.
    table = np.column_stack([correct.cast(pl.Float64), weights.cast(pl.Float64)])
    distinct, sizes = np.unique(table, axis=0, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(len(table), sizes / len(table), _RESAMPLES)
    accuracies = (draws @ distinct.prod(axis=1)) / (draws @ distinct[:, 1])
    low, high = np.quantile(accuracies, [0.025, 0.975])
    return float(low), float(high)
