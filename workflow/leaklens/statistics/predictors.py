"""Which count from the corpus tells best, on pairs held out, what a model gets right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from leaklens.config.counting import Aes
from leaklens.settings import seeded_rank
from leaklens.statistics.estimates import (
    Estimate,
    Flags,
    Floats,
    Integers,
    NotEstimable,
    as_frame,
    clustered_error,
    codes,
    need_answers,
    with_interval,
)
from leaklens.statistics.logistic import OCCURRENCE
from leaklens.statistics.weights import fitted_aes

FOLDS = 5
FITTED = "fitted_weights"


class Auc(NamedTuple):
    value: float
    influence: Floats


def folds_by_object(observed: pl.DataFrame, seed: int) -> Integers:
    """All pairs of one object are held out together. Objects are dealt out in a seeded order."""
    labels = sorted(observed["object"].unique(), key=lambda x: seeded_rank(seed, "fold", x))
    folds = {label: place % FOLDS for place, label in enumerate(labels)}
    return np.array([folds[label] for label in observed["object"]], dtype=np.int64)


def auc(scores: Floats, correct: Flags, folds: Integers) -> Auc:
    """The chance that a correct pair outranks a wrong one of the same fold, ties counting half.

    Each pair's influence is its placement among the other class (DeLong et al. 1988).
    """
    wins, comparisons = np.zeros(len(scores)), np.zeros(len(scores))
    for fold in np.unique(folds):
        right, wrong = (folds == fold) & correct, (folds == fold) & ~correct
        for own, others, sign in ((right, wrong, 1), (wrong, right, -1)):
            ordered, values = np.sort(sign * scores[others]), sign * scores[own]
            wins[own] = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2
            comparisons[own] = len(ordered)
    total = comparisons[correct].sum()
    if not total:
        raise NotEstimable("no fold has both correct and wrong answers")
    value = wins[correct].sum() / total
    return Auc(float(value), (wins - value * comparisons) / total)


def predictors(observed: pl.DataFrame, aes: Aes, seed: int) -> pl.DataFrame:
    """The AUC of each count, and how far it is from that of AES; `p_value` tests that difference."""
    counts = {
        "aes": pl.col("aes"),
        "occurrence": OCCURRENCE,
        "cooccurrence": pl.col(f"cooc_{aes.thresholds[-1]}"),
        **{f"cooc_{limit}": pl.col(f"cooc_{limit}") for limit in aes.thresholds},
    }
    try:
        rows = _compare(observed, counts, aes, seed)
    except NotEstimable as reason:
        rows = [(Estimate(term, status=reason.status),) * 2 for term in (*counts, FITTED)]
    own, differences = (as_frame(column, observed) for column in zip(*rows, strict=True))
    return own.select(
        "term",
        pl.col("estimate", "low", "high").clip(0, 1),
        differences["estimate"].alias("minus_aes"),
        differences["low"].alias("minus_aes_low"),
        differences["high"].alias("minus_aes_high"),
        differences["p_value"],
        *("pairs", "correct", "status"),
    )


def _compare(
    observed: pl.DataFrame, counts: dict[str, pl.Expr], aes: Aes, seed: int
) -> Sequence[tuple[Estimate, ...]]:
    correct, clusters = observed["correct"].to_numpy(), codes(observed["object"])
    need_answers(correct, clusters)
    folds, cluster_count = folds_by_object(observed, seed), int(clusters.max()) + 1

    def judged(term: str) -> Auc:
        if term == FITTED:
            return auc(_held_out_aes(observed, aes, folds), correct, folds)
        return auc(observed.select(counts[term].cast(float)).to_series().to_numpy(), correct, folds)

    def estimate(term: str, found: Auc) -> Estimate:
        error = clustered_error(found.influence, clusters)
        if error < 1e-12:  # All ties, or no overlap at all: an interval would claim certainty.
            return Estimate(term, found.value)
        return with_interval(term, found.value, error, cluster_count)

    reference, rows = judged("aes"), []
    for term in (*counts, FITTED):
        try:
            own = judged(term)
        except NotEstimable as reason:
            rows.append((Estimate(term, status=reason.status), Estimate(term)))
            continue
        difference = Auc(own.value - reference.value, own.influence - reference.influence)
        rows.append((estimate(term, own), estimate(term, difference)))
    return rows


def _held_out_aes(observed: pl.DataFrame, aes: Aes, folds: Integers) -> Floats:
    scores = np.zeros(len(observed))
    for fold in range(FOLDS):
        held_out = folds == fold
        fitted = fitted_aes(observed.filter(~held_out), aes)
        scores[held_out] = observed.filter(held_out).select(fitted).to_series().to_numpy()
    return scores
