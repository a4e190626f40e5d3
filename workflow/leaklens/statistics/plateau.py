"""The AES beyond which more of it helps less: the bend of a broken line in log odds."""

from contextlib import suppress

import numpy as np
import polars as pl
from scipy.optimize import minimize_scalar

from leaklens.statistics.estimates import (
    Estimate,
    Floats,
    NotEstimable,
    as_frame,
    need_answers,
    with_interval,
)
from leaklens.statistics.logistic import AES, HELD_FIXED, Design, design, fit, maximize

TERMS = ("position", "slope_below", "slope_above")
_SLOPE, _CHANGE, _STEP = "log10_aes", "change", "step"
_CANDIDATES = 9
_LEVEL = 0.05


def plateau(observed: pl.DataFrame) -> pl.DataFrame:
    """`position` is in units of AES, and its p-value that of the bend. Pairs at zero stay out."""
    try:
        rows = _estimates(design(observed.filter(pl.col("aes") > 0), {**AES, **HELD_FIXED}))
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

    # A small shift of the bend acts as a step at it (Muggeo 2003), whose error gives the bend's.
    stepped = fit(bent.extended({_STEP: (log_aes > bend).astype(float)}), np.append(start, 0))
    _, step_error = stepped.value_and_error({_STEP: 1.0})
    place = with_interval("position", bend, step_error / -(change.estimate or 0), stepped.clusters)
    low, high = np.clip([place.low or 0, place.high or 0], log_aes.min(), log_aes.max())
    slopes = {"slope_below": {_SLOPE: 1.0}, "slope_above": {_SLOPE: 1.0, _CHANGE: 1.0}}
    return [
        stepped.on_its_pairs(Estimate("position", 10**bend, 10**low, 10**high, p_value)),
        *(stepped.estimate(term, parts) for term, parts in slopes.items()),
    ]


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
    minimize_scalar(loss, bounds=(grid[best - 1], grid[best + 1]), options={"xatol": 0.01})
    bend = min(tried, key=lambda bend: tried[bend][0])
    return float(bend), tried[bend][1]
