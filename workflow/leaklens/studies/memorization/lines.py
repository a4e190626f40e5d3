"""A least-squares line through the verdicts on sequences, with its 95% interval."""

from typing import NamedTuple

import numpy as np
import polars as pl

from leaklens.base.uncertainty import Floats, Integers, codes
from leaklens.studies.statistics.estimates import effective_clusters, with_interval
from leaklens.studies.statistics.size import across_models

FEWEST_FOR_INTERVAL = 5


class Line(NamedTuple):
    """A line's slope and intercept, as far as the points allow them."""

    points: int
    slope: float | None = None
    low: float | None = None
    high: float | None = None
    intercept: float | None = None


def line_through(rows: pl.DataFrame, point: str, x: str) -> Line:
    """Fit the extractable share to log10 of `x`.

    Each `point` has equal weight, and so has each `stratum` within it.

    Errors are clustered by sequence, because the points of one line often judge the same sequences.
    Where the points are models, their own scatter about the line counts if it is wider.
    """
    points = rows[point].n_unique()
    if points < 2 or rows[x].n_unique() < 2 or rows["extractable"].n_unique() < 2:
        return Line(points)
    weight = 1 / (pl.len().over(point, "stratum") * pl.n_unique("stratum").over(point))
    weights = rows.select(weight).to_series().to_numpy()
    log_x, verdicts = rows[x].log10().to_numpy(), rows["extractable"].cast(pl.Float64).to_numpy()
    middle = float(np.average(log_x, weights=weights))
    pulls = weights * (log_x - middle) / (weights @ (log_x - middle) ** 2)
    slope = round(float(pulls @ verdicts), 12) + 0.0  # A level line is 0, not -5e-18.
    intercept = float(np.average(verdicts, weights=weights)) - slope * middle
    line = Line(points, slope, intercept=intercept)

    sequences = codes(rows["sequence_id"])
    errors = np.bincount(sequences, pulls * (verdicts - intercept - slope * log_x))
    strata = np.zeros(len(errors), dtype=np.int64)
    strata[sequences] = codes(rows["stratum"])
    error = _stratified_error(errors.astype(float), strata)
    # With few sequences on either side, or no spread among them, the data say little of the error.
    by_verdict = rows.group_by("extractable").agg(pl.n_unique("sequence_id"))
    if min(by_verdict["sequence_id"]) < FEWEST_FOR_INTERVAL or error < 1e-12:
        return line
    found = with_interval(x, slope, error, effective_clusters(pulls**2, sequences))
    if point == "model":
        models = codes(rows["model"])
        sizes, shares = (np.bincount(models, weights * v).astype(float) for v in (log_x, verdicts))
        scatter = across_models(x, sizes, shares)
        if scatter.high is None:
            return line
        found = max(found, scatter, key=lambda estimate: estimate.high or 0)
    return line._replace(low=found.low, high=found.high)


def _stratified_error(errors: Floats, strata: Integers) -> float:
    """Return the standard error from the sequences' spread within their strata.

    Differences between buckets are no sampling error. A small bucket cannot show its own mean.
    """
    sizes = np.bincount(strata)[strata]
    within = (errors - np.bincount(strata, errors)[strata] / sizes) ** 2 * sizes
    large = sizes >= FEWEST_FOR_INTERVAL
    return float(np.sqrt((within[large] / (sizes[large] - 1)).sum() + (errors[~large] ** 2).sum()))
