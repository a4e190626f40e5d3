"""The AES beyond which more of it helps less: the bend of a broken line in log odds."""

from contextlib import suppress

import numpy as np
import polars as pl

from leaklens.base.uncertainty import Floats, expit
from leaklens.studies.statistics.estimates import (
    Estimate,
    NotEstimable,
    as_frame,
    need_answers,
    with_interval,
)
from leaklens.studies.statistics.label_counts import count_curves
from leaklens.studies.statistics.logistic import AES, HELD_FIXED, Design, Fit, design, fit, maximize

TERMS = ("position", "slope_below", "slope_above")
_SLOPE, _CHANGE, _STEP = "log10_aes", "change", "step"
_CANDIDATES = 9
_LEVEL = 0.05
_PROFILE_POINTS = 60


def plateau(observed: pl.DataFrame) -> pl.DataFrame:
    """Estimate where the rise with AES flattens, and the slopes below and above that.

    `position` is in units of AES, and its p-value that of the bend. Pairs at zero stay out.
    """
    together = observed.filter(pl.col("aes") > 0)
    try:
        rows = _estimates(design(together, {**AES, **HELD_FIXED}, count_curves(together)))
    except NotEstimable as reason:
        rows = [Estimate(term, status=reason.status) for term in TERMS]
    return as_frame(rows, observed)


def _estimates(straight: Design) -> list[Estimate]:
    log_aes = straight.matrix[:, straight.position(_SLOPE)]
    bend, start = _best_bend(straight, log_aes)
    bent = _bent(straight, log_aes, bend)
    at_bend = fit(bent, start)
    change, below = at_bend.estimate(_CHANGE), at_bend.estimate(_SLOPE)
    # The bend was chosen as the best of many, so its test is made that much stricter.
    p_value = min(1.0, (1.0 if change.p_value is None else change.p_value) * _CANDIDATES)
    if p_value >= _LEVEL or (change.estimate or 0) >= 0 or (below.low or 0) <= 0:
        raise NotEstimable("the data show no rise that then flattens")

    # A small shift of the bend acts as a step at it (Muggeo 2003), so with a step the slopes'
    # errors allow for the bend's.
    stepped = fit(bent.extended({_STEP: (log_aes > bend).astype(float)}), np.append(start, 0))
    low, high = _likely_bends(at_bend, stepped, log_aes, bend)
    slopes = {"slope_below": {_SLOPE: 1.0}, "slope_above": {_SLOPE: 1.0, _CHANGE: 1.0}}
    return [
        stepped.on_its_pairs(Estimate("position", 10**bend, 10**low, 10**high, p_value)),
        *(stepped.estimate(term, parts) for term, parts in slopes.items()),
    ]


def _likely_bends(at_bend: Fit, stepped: Fit, log_aes: Floats, bend: float) -> tuple[float, float]:
    """The bends that a likelihood-ratio test keeps, once it is widened for the clusters.

    The likelihood is too uneven in the bend for an interval from its curvature.
    """
    clustering = stepped.covariance[-1, -1] / stepped.maximum.normalized_cov_params[-1, -1]
    error, clusters = float(np.sqrt(max(clustering, 1))), stepped.clusters_behind({_STEP: 1.0})
    limit = (with_interval(_STEP, 0, error, clusters).high or 0) ** 2

    def kept(bends: Floats) -> tuple[float, float]:
        bends = np.union1d(bends, bend)
        gains = _profile(at_bend.design, log_aes, at_bend.coefficients, bends)
        inside = np.flatnonzero(gains >= gains[bends == bend] - limit)
        return bends[max(inside[0] - 1, 0)], bends[min(inside[-1] + 1, len(bends) - 1)]

    roughly = kept(np.linspace(log_aes.min(), log_aes.max(), _PROFILE_POINTS))
    return kept(np.linspace(*roughly, _PROFILE_POINTS))


def _bent(straight: Design, log_aes: Floats, bend: float) -> Design:
    return straight.extended({_CHANGE: np.maximum(log_aes - bend, 0)})


def _best_bend(straight: Design, log_aes: Floats) -> tuple[float, Floats]:
    """The bend with the highest likelihood, and the coefficients there."""
    start = np.append(maximize(straight).params, 0)
    tried: dict[float, tuple[float, Floats]] = {}

    def loss(bend: float) -> float:
        with suppress(NotEstimable):
            for side in (log_aes < bend, log_aes > bend):
                need_answers(straight.correct[side], straight.clusters[side])
            nearest = min(tried, key=lambda other: abs(other - bend), default=None)
            near = start if nearest is None else tried[nearest][1]
            result = maximize(_bent(straight, log_aes, bend), near)
            tried[bend] = (-result.llf, result.params)
            return float(-result.llf)
        return float(len(log_aes))  # Worse than tossing a coin for each pair.

    low, high = np.quantile(log_aes[straight.correct], [0.02, 0.98])
    grid = np.linspace(low, high, _CANDIDATES + 2)
    best = 1 + int(np.argmin([loss(bend) for bend in grid[1:-1]]))
    if not tried:
        raise NotEstimable("too few correct and wrong answers lie on both sides of any bend")
    near = np.linspace(grid[best - 1], grid[best + 1], _PROFILE_POINTS)
    bent = _bent(straight, log_aes, grid[best])
    loss(near[_profile(bent, log_aes, tried[grid[best]][1], near).argmax()])
    bend = min(tried, key=lambda bend: tried[bend][0])
    return float(bend), tried[bend][1]


def _profile(bent: Design, log_aes: Floats, coefficients: Floats, bends: Floats) -> Floats:
    """Twice the log-likelihood at each of the `bends`, up to a constant.

    The likelihood is taken as quadratic around the fit, so that no bend needs a fit of its own.
    """
    straight, chances = bent.matrix[:, :-1], expit(bent.matrix @ coefficients)
    variances, penalty = chances * (1 - chances), bent.penalty[:-1]
    weighted = straight * variances[:, None]
    inverse = np.linalg.inv(weighted.T @ straight + np.diag(penalty))
    excess = bent.correct - chances + variances * bent.matrix[:, -1] * coefficients[-1]
    excess -= weighted @ (inverse @ (excess @ straight - penalty * coefficients[:-1]))
    hinges = np.maximum(log_aes[:, None] - bends, 0)
    shared = weighted.T @ hinges
    information = variances @ hinges**2 - (shared * (inverse @ shared)).sum(axis=0)
    gains: Floats = (excess @ hinges) ** 2 / np.maximum(information, 1e-9)
    return gains
