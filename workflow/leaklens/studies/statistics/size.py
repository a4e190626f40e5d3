"""What a model's size adds. Each model is one observation, however many pairs it answered."""

import numpy as np
import polars as pl

from leaklens.base.uncertainty import Floats
from leaklens.studies.statistics.estimates import (
    MIN_ANSWERS,
    Estimate,
    NotEstimable,
    TermGap,
    as_frame,
    with_interval,
)
from leaklens.studies.statistics.label_counts import count_curves
from leaklens.studies.statistics.logistic import AES, HELD_FIXED, Fit, design, fit

OVER_RANGE = "smallest_to_largest"
TERMS = ("log10_parameters", "log10_aes_by_size", OVER_RANGE)
NO_INTERVAL = "no interval: two models cannot tell size from the luck of a training run"


def model_size(observed: pl.DataFrame) -> pl.DataFrame:
    """Estimate how the log odds of a correct answer rise with the model's size.

    `observed` has a row for each pair and model, with the `model` and its `parameters`.

    `log10_parameters` holds for a pair of average counts, and `smallest_to_largest` is the same
    over the sizes that were measured. `log10_aes_by_size` is how much steeper the slope on AES gets.
    """
    rarer = pl.min_horizontal(pl.col("correct").sum(), (~pl.col("correct")).sum())
    usable = observed.filter(rarer.over("model") >= MIN_ANSWERS)
    models = usable.select("model", "parameters").unique().sort("parameters", "model")
    try:
        if observed["parameters"].n_unique() < 2:
            raise NotEstimable(TermGap.ONE_SIZE)
        if models["parameters"].n_unique() < 2:
            raise NotEstimable(TermGap.ONE_TELLING_SIZE)
        rows = _estimates(usable, models)
    except NotEstimable as reason:
        rows = [Estimate(term, status=reason.status) for term in TERMS]
    return as_frame(rows, observed).with_columns(
        models=pl.lit(len(models), pl.Int64),
        fewest_parameters=pl.lit(models["parameters"].min(), pl.Int64),
        most_parameters=pl.lit(models["parameters"].max(), pl.Int64),
    )


def across_models(term: str, log_sizes: Floats, values: Floats) -> Estimate:
    """The least-squares slope through one value for each model. Two leave no error to judge by."""
    centred = log_sizes - log_sizes.mean()
    slope = float(centred @ values / (centred @ centred))
    if len(values) < 3:
        return Estimate(term, slope, status=NO_INTERVAL)
    residuals = values - values.mean() - slope * centred
    error = np.sqrt(residuals @ residuals / (len(values) - 2) / (centred @ centred))
    return with_interval(term, slope, float(error), len(values) - 1)


def _estimates(observed: pl.DataFrame, models: pl.DataFrame) -> list[Estimate]:
    log_sizes = models["parameters"].log10().to_numpy()
    size = pl.col("parameters").log10() - float(log_sizes.mean())
    log_aes, zero = AES["log10_aes"], AES["aes_is_zero"]
    centred_aes = pl.when(zero).then(0.0).otherwise(log_aes - log_aes.filter(~zero).mean())
    own = [pl.col("model") == name for name in models["model"][1:]]
    levels = {f"level_{place}": mine * 1.0 for place, mine in enumerate(own)}
    slopes = {f"slope_{place}": mine * centred_aes for place, mine in enumerate(own)}
    # Larger models may also gain more from frequent labels, which must not be put down to AES.
    curves = count_curves(observed)
    by_size = {}
    for name, term in {"aes_is_zero": zero, **HELD_FIXED, **curves}.items():
        is_indicator = observed.head(1).select(term).dtypes == [pl.Boolean]
        by_size[f"{name}_by_size"] = (
            term if is_indicator else (term - term.mean()).round(9)
        ) * size
    fitted = fit(design(observed, {**AES, **HELD_FIXED, **levels, **slopes}, curves | by_size))

    level = _trend(TERMS[0], fitted, list(levels), log_sizes)
    decades = float(np.ptp(log_sizes))
    value, low, high = (end and end * decades for end in (level.estimate, level.low, level.high))
    return [
        level,
        _trend(TERMS[1], fitted, list(slopes), log_sizes),
        level._replace(term=OVER_RANGE, estimate=value, low=low, high=high),
    ]


def _trend(term: str, fitted: Fit, gains: list[str], log_sizes: Floats) -> Estimate:
    """Return the slope of the models' gains against their size.

    `gains` are each later model's over the first.

    All models answer the same pairs, and their scatter does not show the luck of that choice. So
    the interval is the wider of the one over models and the one over clusters.
    """
    try:
        values = np.array([0, *(fitted.value_and_error({name: 1.0})[0] for name in gains)])
    except NotEstimable as reason:
        return Estimate(term, status=reason.status)
    found = fitted.on_its_pairs(across_models(term, log_sizes, values))
    if found.high is None:
        return found
    centred = log_sizes - log_sizes.mean()
    weights = (centred / (centred @ centred))[1:]
    over_pairs = fitted.estimate(term, dict(zip(gains, weights, strict=True)))
    wider = found if found.high >= (over_pairs.high or 0) else over_pairs
    return wider._replace(p_value=max(found.p_value or 0, over_pairs.p_value or 0))
