"""How common the two labels are, as terms that can follow any curve.

AES rises with both counts, so whatever of their effect a straight line misses is put down to AES.
"""

import numpy as np
import polars as pl

from leaklens.studies.statistics.logistic import LABEL_COUNTS, OCCURRENCE, Terms, logarithm

_MOST_BENDS = 8
_ANSWERS_PER_BEND = 15
_NUDGE = 0.01
"""In decades, for a slope."""


def count_curves(observed: pl.DataFrame) -> dict[str, pl.Expr]:
    """The terms beyond LABEL_COUNTS: bends in each logarithm, and two for the counts together."""
    correct = int(observed["correct"].sum())
    bends = min(_MOST_BENDS, min(correct, len(observed) - correct) // _ANSWERS_PER_BEND)
    terms, centred = {}, []
    for count in ("subject_count", "object_count"):
        term = LABEL_COUNTS[f"log10_{count}"]
        values = observed.filter(pl.col(count) > 0).select(term).to_series().to_numpy()
        if not bends or not len(values):
            continue
        # Halfway between even shares of the pairs and even steps, since counts have long tails.
        shares = np.arange(1, bends + 1) / (bends + 1)
        low, high = np.quantile(values, [0.002, 0.998])
        places = (np.quantile(values, shares) + low + shares * (high - low)) / 2
        # Moved to values that occur, so that a few distinct counts get no more bends than they need.
        distinct = np.unique(values)
        for at in np.unique(distinct.searchsorted(places)):
            if 0 < at < len(distinct) - 1:
                terms[f"{count}_bend_{at}"] = (term - distinct[at]).clip(lower_bound=0)
        centred.append(term - float(values.mean()))
    if len(centred) == 2:
        terms["product_of_counts"] = centred[0] * centred[1]
        terms["sum_of_counts"] = logarithm("sum", OCCURRENCE)["log10_sum"]
    return terms


def average_slopes(observed: pl.DataFrame, curves: Terms, *counts: str) -> dict[str, float]:
    """The weights of the terms in the mean change of log odds for ten times these counts."""
    terms = {f"log10_{count}": LABEL_COUNTS[f"log10_{count}"] for count in counts} | {**curves}
    pairs = observed.filter(pl.col(count) > 0 for count in counts)
    if pairs.is_empty():
        return {f"log10_{count}": 1.0 for count in counts}
    below, above = (
        pairs.with_columns(pl.col(counts) * 10**nudge).select(**terms).mean().row(0)
        for nudge in (-_NUDGE, _NUDGE)
    )
    slopes = (np.array(above) - below) / (2 * _NUDGE)
    return dict(zip(terms, slopes.tolist(), strict=True))
