"""Which count from the corpus tells best, on pairs held out, what a model gets right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from leaklens.base import seeded_rank
from leaklens.base.uncertainty import Floats, Integers
from leaklens.config import Aes
from leaklens.studies.statistics.estimates import (
    Estimate,
    Flags,
    NotEstimable,
    as_frame,
    clustered_error,
    effective_clusters,
    need_answers,
    strata_and_clusters,
    with_interval,
)
from leaklens.studies.statistics.label_counts import count_curves
from leaklens.studies.statistics.logistic import AES, LABEL_COUNTS, OCCURRENCE, SHAPE_PENALTY, Terms
from leaklens.studies.statistics.newton import newton
from leaklens.studies.statistics.weights import fitted_aes

FOLDS = 5
FITTED = "fitted_weights"
BOTH_COUNTS, WITH_AES = "label_counts", "label_counts_and_aes"
_LEARNED = (FITTED, BOTH_COUNTS, WITH_AES)


class Auc(NamedTuple):
    """An area under the ROC curve, and how much each pair moves it."""

    value: float
    influence: Floats


def folds_by_object(observed: pl.DataFrame, seed: int) -> Integers:
    """Return each pair's fold. One object's pairs share a fold, dealt out in a seeded order."""
    return _dealt(observed["object"], seed)


def _dealt(groups: pl.Series, seed: int) -> Integers:
    labels = sorted(groups.unique(), key=lambda x: seeded_rank(seed, "fold", x))
    folds = groups.replace_strict(labels, np.arange(len(labels)) % FOLDS, return_dtype=pl.Int64)
    return folds.to_numpy()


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
    """The AUC of each count, and how far it is from that of AES; `p_value` tests that difference.

    `minus_label_counts`, in the row `label_counts_and_aes`, is what AES adds to the two counts.
    """
    counts = {
        "aes": pl.col("aes"),
        "occurrence": OCCURRENCE,
        "cooccurrence": pl.col(f"cooc_{aes.thresholds[-1]}"),
        **{f"cooc_{limit}": pl.col(f"cooc_{limit}") for limit in aes.thresholds},
        "subject_count": pl.col("subject_count"),
        "object_count": pl.col("object_count"),
    }
    try:
        rows = _compare(observed, counts, aes, seed)
    except NotEstimable as reason:
        rows = [(Estimate(term, status=reason.status),) * 3 for term in (*counts, *_LEARNED)]
    own, differences, gains = (as_frame(column, observed) for column in zip(*rows, strict=True))
    return own.select(
        "term",
        pl.col("estimate", "low", "high").clip(0, 1),
        differences["estimate"].alias("minus_aes"),
        differences["low"].alias("minus_aes_low"),
        differences["high"].alias("minus_aes_high"),
        differences["p_value"],
        *("pairs", "correct", "status"),
        gains["estimate"].alias("minus_label_counts"),
        gains["low"].alias("minus_label_counts_low"),
        gains["high"].alias("minus_label_counts_high"),
    )


def _compare(
    observed: pl.DataFrame, counts: dict[str, pl.Expr], aes: Aes, seed: int
) -> Sequence[tuple[Estimate, ...]]:
    correct, (_, clusters) = observed["correct"].to_numpy(), strata_and_clusters(observed)
    need_answers(correct, clusters)
    # Named by their first object, so that the folds do not depend on the order of the rows.
    named = observed.select(pl.col("object").min().over(pl.lit(pl.Series(clusters)))).to_series()
    folds = _dealt(named, seed)
    # The rarer sort of answer carries most of an AUC's error.
    behind = effective_clusters(
        np.where(correct, 1 / correct.sum(), 1 / (~correct).sum()) ** 2, clusters
    )

    def scores_of(term: str) -> Floats:
        if term == FITTED:
            return _held_out_aes(observed, aes, folds)
        if term in _LEARNED:
            terms = {**LABEL_COUNTS, **count_curves(observed), **(AES if term == WITH_AES else {})}
            return _held_out_log_odds(observed, terms, folds)
        return observed.select(counts[term].cast(float)).to_series().to_numpy()

    def estimate(term: str, found: Auc, other: Auc | None = None) -> Estimate:
        if other is not None:
            found = Auc(found.value - other.value, found.influence - other.influence)
        error = clustered_error(found.influence, clusters)
        if error < 1e-12:  # All ties, or no overlap at all: an interval would claim certainty.
            return Estimate(term, found.value)
        return with_interval(term, found.value, error, behind)

    references = {term: auc(scores_of(term), correct, folds) for term in ("aes", BOTH_COUNTS)}
    rows: list[tuple[Estimate, ...]] = []
    for term in (*counts, *_LEARNED):
        try:
            own = references.get(term) or auc(scores_of(term), correct, folds)
        except NotEstimable as reason:
            rows.append((Estimate(term, status=reason.status), Estimate(term), Estimate(term)))
            continue
        rows.append(tuple(estimate(term, own, other) for other in (None, *references.values())))
    return rows


def _held_out_log_odds(observed: pl.DataFrame, terms: Terms, folds: Integers) -> Floats:
    """Return each pair's log odds, as fitted on the other folds.

    All terms have the weak prior, so that there is a prediction whatever the answers are.
    """
    matrix = observed.select(**terms, intercept=1).cast(pl.Float64).to_numpy(writable=True)
    matrix[:, :-1] -= matrix[:, :-1].mean(axis=0)
    correct, penalty = observed["correct"].to_numpy(), np.full(matrix.shape[1], SHAPE_PENALTY)
    scores, coefficients = np.zeros(len(observed)), None
    for fold in range(FOLDS):
        out = folds == fold
        coefficients = newton(matrix[~out], correct[~out], penalty, coefficients).params
        scores[out] = (matrix[out] @ coefficients).round(9)  # Equal counts must tie.
    return scores


def _held_out_aes(observed: pl.DataFrame, aes: Aes, folds: Integers) -> Floats:
    scores = np.zeros(len(observed))
    for fold in range(FOLDS):
        held_out = folds == fold
        fitted = fitted_aes(observed.filter(~held_out), aes)
        scores[held_out] = observed.filter(held_out).select(fitted).to_series().to_numpy()
    return scores
