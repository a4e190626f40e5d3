"""The distance weights with which AES fits the answers best."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from leaklens.base.uncertainty import Floats, expit
from leaklens.config import Aes
from leaklens.studies.statistics.estimates import (
    MIN_ANSWERS,
    Estimate,
    Flags,
    NotEstimable,
    TermGap,
    as_frame,
    with_interval,
)
from leaklens.studies.statistics.label_counts import count_curves
from leaklens.studies.statistics.logistic import (
    AES,
    HELD_FIXED,
    Design,
    Fit,
    design,
    fit,
    logarithm,
    maximize,
)
from leaklens.studies.statistics.regression import range_counts

_SLOPE = "log10_aes"
_SMALLEST, _LARGEST = 1e-4, 1e3
"""Bounds on a weight, as a multiple of the nearest range's."""
_LEAST_ANCHOR = 0.1


@dataclass(frozen=True)
class _Weights:
    values: Floats
    anchor: int
    """Only ratios of weights matter, so this range keeps its configured one."""
    free: Flags
    counts: Floats
    design: Design


def distance_weights(observed: pl.DataFrame, aes: Aes) -> pl.DataFrame:
    """A row for each distance range, with its `configured` weight beside the fitted one."""
    starts = [0, *(threshold + 1 for threshold in aes.thresholds)]
    terms = [f"{start}-{end}" for start, end in zip(starts, aes.thresholds, strict=False)]
    try:
        # Weights that are free to fit noise would find a slope too often.
        _rising_slope(fit(design(observed, {**AES, **HELD_FIXED}, count_curves(observed))))
        rows = _with_intervals(_search(observed, aes), terms)
    except NotEstimable as reason:
        rows = [Estimate(term, status=reason.status) for term in terms]
    table = as_frame(rows, observed).drop("p_value")
    return table.insert_column(1, pl.Series("configured", aes.weights, dtype=pl.Float64))


def fitted_aes(training: pl.DataFrame, aes: Aes) -> pl.Expr:
    """AES with the weights that fit `training`, to be judged on other pairs."""
    return _weighted(aes, _search(training, aes).values)


def _weighted(aes: Aes, weights: Floats) -> pl.Expr:
    return pl.sum_horizontal(n * float(w) for n, w in zip(range_counts(aes), weights, strict=True))


def _search(observed: pl.DataFrame, aes: Aes) -> _Weights:
    """Maximum likelihood over the weights and the regression's coefficients together."""
    start = np.maximum(aes.weights, 0.01 * max(aes.weights))
    terms = {**logarithm("aes", _weighted(aes, start)), **HELD_FIXED}
    model = design(observed, terms, count_curves(observed))
    slope = model.position(_SLOPE)
    ranges = observed.select(n.alias(str(place)) for place, n in enumerate(range_counts(aes)))
    counts = ranges.to_numpy().astype(float)[model.rows]
    free = (counts > 0).sum(axis=0) >= MIN_ANSWERS
    if free.sum() < 2:
        raise NotEstimable("the co-occurrences lie in fewer than two ranges")
    anchor = int(free.argmax())
    free[anchor] = False

    first, penalty = maximize(model), model.penalty
    from scipy.optimize import minimize  # Slow to import, and a small study never comes this far.

    # In these coordinates the likelihood is about round, so few steps are needed.
    stretch = np.linalg.cholesky(first.normalized_cov_params)
    matrix, size = model.matrix.copy("F"), len(first.params)

    def unpack(point: Floats) -> tuple[Floats, Floats, Floats]:
        weights = start.copy()
        weights[free] = np.exp(point[size:])
        totals = _totals(counts, weights)
        matrix[:, slope] = np.log10(totals)
        return first.params + stretch @ point[:size], weights, totals

    def loss(point: Floats) -> tuple[float, Floats]:
        coefficients, weights, totals = unpack(point)
        log_odds = matrix @ coefficients
        excess = expit(log_odds) - model.correct
        by_weight = coefficients[slope] / np.log(10) * ((excess / totals) @ counts) * weights
        value = np.logaddexp(0, log_odds).sum() - log_odds[model.correct].sum()
        pull = penalty * coefficients
        by_point = np.concatenate([(excess @ matrix + pull) @ stretch, by_weight[free]])
        return float(value + pull @ coefficients / 2), by_point

    limits = (np.log(start[anchor] * _SMALLEST), np.log(start[anchor] * _LARGEST))
    best = minimize(
        loss,
        np.concatenate([np.zeros(size), np.log(start[free])]),
        jac=True,
        method="L-BFGS-B",
        bounds=[(None, None)] * size + [limits] * int(free.sum()),
        options={"ftol": 1e-13, "gtol": 1e-5, "maxiter": 500, "maxcor": 30},
    )
    if best.status == 1:
        raise NotEstimable("the fit does not converge")
    _, weights, _ = unpack(best.x)
    # A range that counts for next to nothing is no yardstick for the others.
    free[anchor] = True
    anchor = int((free & (weights >= _LEAST_ANCHOR * weights[free].max())).argmax())
    free[anchor] = False
    weights = weights / weights[anchor] * start[anchor]
    matrix[:, slope] = np.log10(_totals(counts, weights))
    return _Weights(weights, anchor, free, counts, replace(model, matrix=matrix))


def _totals(counts: Floats, weights: Floats) -> Floats:
    """Return each pair's AES, or 1 if it has no co-occurrence: those have their indicator."""
    totals = counts @ weights
    return np.where(totals > 0, totals, 1.0)


def _rising_slope(fitted: Fit) -> float:
    slope = fitted.estimate(_SLOPE)
    if slope.estimate is None or slope.low is None or slope.low <= 0:
        raise NotEstimable("the odds do not clearly rise with AES")
    return slope.estimate


def _with_intervals(found: _Weights, terms: list[str]) -> list[Estimate]:
    plain = fit(found.design)
    slope = _rising_slope(plain)
    # Near the optimum, a change of weight acts as one more linear term, with that term's error.
    totals = _totals(found.counts, found.values)
    changes = {
        term: slope / np.log(10) * found.counts[:, place] / totals
        for place, term in enumerate(terms)
        if found.free[place]
    }
    linear = fit(found.design.extended(changes), np.pad(plain.coefficients, (0, len(changes))))
    rows = []
    for place, (term, weight) in enumerate(zip(terms, found.values.tolist(), strict=True)):
        if place == found.anchor:
            rows.append(linear.on_its_pairs(Estimate(term, weight, status="fixed")))
        elif not found.free[place]:
            reason = NotEstimable(TermGap.RARE_RANGE)
            rows.append(Estimate(term, status=reason.status))
        else:
            _, error = linear.value_and_error({term: 1.0})
            at_bound = weight < 1.01 * found.values.max() / _LARGEST
            weight = 0.0 if at_bound else weight
            clusters = linear.clusters_behind({term: 1.0})
            rows.append(linear.on_its_pairs(_interval(term, weight, error, clusters)))
    return rows


def _interval(term: str, weight: float, error: float, clusters: float) -> Estimate:
    """Return a weight's interval, on the scale of logarithms if it can be told from zero.

    Otherwise it starts at zero, and its upper end goes on from where the other form stops.
    """
    plain = with_interval(term, weight, error, clusters)
    reach = (plain.high or weight) - weight
    if reach < weight:
        return plain._replace(
            low=weight / np.exp(reach / weight), high=weight * np.exp(reach / weight)
        )
    return plain._replace(low=0.0, high=weight + (np.e - 1) * reach)
