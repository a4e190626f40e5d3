"""Logistic regression of correctness, with errors clustered by object.

An observed frame has a row for each pair: `correct`, `answer_in_prompt`, `object` (one spelling for
each), `relation` and the columns of the counts.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from statsmodels.discrete.discrete_model import Logit

from leaklens.statistics.estimates import (
    MIN_ANSWERS,
    Estimate,
    Flags,
    Floats,
    Integers,
    NotEstimable,
    codes,
    need_answers,
    with_interval,
)

ANSWERS_PER_SLOPE = 5
MAX_RELATIONS = 200
_ITERATIONS = 30
# A standard error of this many log odds over a term's own spread marks a flat likelihood.
_FLAT = 50.0
_COLLINEAR = 1e-9
_ENTANGLED = "it cannot be told apart from the other terms"

Terms = Mapping[str, pl.Expr]


def logarithm(name: str, value: pl.Expr) -> dict[str, pl.Expr]:
    """Zero has no logarithm, so it gets an indicator of its own, measured against the value 1."""
    return {
        f"log10_{name}": pl.when(value > 0).then(value.log10()).otherwise(0.0),
        f"{name}_is_zero": value <= 0,
    }


OCCURRENCE = pl.col("subject_count") + pl.col("object_count")
AES = logarithm("aes", pl.col("aes"))
HELD_FIXED = {**logarithm("occurrence", OCCURRENCE), "answer_in_prompt": pl.col("answer_in_prompt")}


@dataclass(frozen=True)
class Design:
    """The pairs and columns that a regression can use. Each relation has an intercept."""

    rows: Flags
    correct: Flags
    clusters: Integers
    matrix: Floats
    names: list[str]
    """Of the matrix's last columns."""
    unknowable: dict[str, str]
    """The terms that have no estimate, with the reason."""

    def position(self, name: str) -> int:
        if name in self.unknowable:
            raise NotEstimable(self.unknowable[name])
        return int(self.matrix.shape[1]) - len(self.names) + self.names.index(name)

    def extended(self, columns: Mapping[str, Floats]) -> "Design":
        matrix = np.column_stack([self.matrix, *columns.values()])
        if not matrix.any(axis=0).all() or _independent_columns(matrix)[1].any():
            raise NotEstimable(_ENTANGLED)
        return replace(self, matrix=matrix, names=[*self.names, *columns])


@dataclass(frozen=True)
class Fit:
    design: Design
    coefficients: Floats
    covariance: Floats

    @property
    def clusters(self) -> int:
        return len(np.unique(self.design.clusters))

    def estimate(self, term: str, parts: Mapping[str, float] | None = None) -> Estimate:
        """One term's coefficient or, with `parts`, a weighted sum of several."""
        try:
            value, error = self.value_and_error(parts or {term: 1.0})
        except NotEstimable as reason:
            return Estimate(term, status=reason.status)
        return self.on_its_pairs(with_interval(term, value, error, self.clusters))

    def value_and_error(self, parts: Mapping[str, float]) -> tuple[float, float]:
        weights = np.zeros(len(self.coefficients))
        for name, weight in parts.items():
            weights[self.design.position(name)] = weight
        variance = max(float(weights @ self.covariance @ weights), 0.0)
        return float(weights @ self.coefficients), float(np.sqrt(variance))

    def on_its_pairs(self, estimate: Estimate) -> Estimate:
        correct = self.design.correct
        return estimate._replace(pairs=len(correct), correct=int(correct.sum()))


def design(observed: pl.DataFrame, terms: Terms) -> Design:
    correct, clusters = observed["correct"].to_numpy(), codes(observed["object"])
    need_answers(correct, clusters)
    columns = {column.name: column.to_numpy() for column in observed.select(**terms)}
    indicators = {name: column for name, column in columns.items() if column.dtype == np.bool_}
    relations = codes(observed["relation"])
    rows, unknowable = _without_certain_groups(correct, relations, indicators)
    correct, clusters = correct[rows], clusters[rows]
    if not rows.any():
        raise NotEstimable("relation and the indicators separate correct from wrong answers")
    need_answers(correct, clusters)

    for name, column in columns.items():
        if np.ptp(column[rows].astype(np.float64)) == 0:
            unknowable.setdefault(name, "it is the same for all pairs")
    names = [name for name in columns if name not in unknowable]
    slopes = sum(name not in indicators for name in names)
    need_answers(correct, clusters, max(MIN_ANSWERS, ANSWERS_PER_SLOPE * slopes))
    present = np.unique(relations[rows])
    if len(present) > min(MAX_RELATIONS, len(correct) / MIN_ANSWERS):
        raise NotEstimable("there are too many relations to give each an intercept")

    intercepts = relations[rows, None] == present
    matrix = np.column_stack([intercepts, *(columns[name][rows] for name in names)]).astype(float)
    independent, entangled = _independent_columns(matrix)
    for name, is_entangled in zip(names, entangled[len(present) :], strict=True):
        if is_entangled:
            unknowable[name] = _ENTANGLED
    names = [name for name, kept in zip(names, independent[len(present) :], strict=True) if kept]
    return Design(rows, correct, clusters, matrix[:, independent], names, unknowable)


def fit(design: Design, start: Floats | None = None) -> Fit:
    result = maximize(design, start, cov_type="cluster", cov_kwds={"groups": design.clusters})
    covariance = np.asarray(result.cov_params())
    if not np.isfinite(covariance).all():
        raise NotEstimable("the fit does not converge")
    return Fit(design, np.asarray(result.params), covariance)


def maximize(design: Design, start: Floats | None = None, **options: object) -> Any:
    """statsmodels' result, if the likelihood has a proper maximum."""
    failure = NotEstimable("the fit separates correct from wrong answers, or does not converge")
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # What they warn of is checked below.
        model = Logit(design.correct.astype(float), design.matrix, check_rank=False, hasconst=True)
        try:
            result = model.fit(start, maxiter=_ITERATIONS, disp=False, tol=1e-7, **options)
        except np.linalg.LinAlgError:
            raise failure from None
        errors = np.sqrt(np.diag(result.normalized_cov_params)) * design.matrix.std(axis=0)
    if not result.mle_retvals["converged"] or not (errors < _FLAT).all():
        raise failure
    return result


def coefficients(
    observed: pl.DataFrame,
    terms: Terms,
    shown: Sequence[str],
    sums: Mapping[str, Mapping[str, float]] | None = None,
) -> list[Estimate]:
    """The terms in `shown`, and then the weighted `sums` of terms."""
    wanted = {**dict.fromkeys(shown), **(sums or {})}
    try:
        fitted = fit(design(observed, terms))
    except NotEstimable as reason:
        return [Estimate(term, status=reason.status) for term in wanted]
    return [fitted.estimate(term, parts) for term, parts in wanted.items()]


def _without_certain_groups(
    correct: Flags, relations: Integers, indicators: Mapping[str, Flags]
) -> tuple[Flags, dict[str, str]]:
    """Set aside each group whose answers are all wrong, or all correct.

    Its own coefficient is infinite, and at that limit its pairs say nothing of the others.
    """
    rows, unknowable = np.ones(len(correct), dtype=bool), {}
    while True:
        before = rows.sum()
        right = np.bincount(relations, rows & correct)
        rows &= ((right > 0) & (right < np.bincount(relations, rows)))[relations]
        for name, indicator in indicators.items():
            for group in (indicator, ~indicator):
                answers = correct[rows & group]
                if 0 < len(answers) < rows.sum() and answers.all() == answers.any():
                    outcome = "correct" if answers[0] else "wrong"
                    unknowable[name] = f"it marks off pairs whose answers are all {outcome}"
                    rows &= ~group
        if rows.sum() == before:
            return rows, unknowable


def _independent_columns(matrix: Floats) -> tuple[Flags, Flags]:
    """Columns that span the same space, and the columns that are part of some dependence."""
    gram = matrix.T @ matrix
    gram /= np.sqrt(np.outer(np.diag(gram), np.diag(gram)))
    sizes, directions = np.linalg.eigh(gram)
    entangled = (np.abs(directions[:, sizes < _COLLINEAR]) > 1e-5).any(axis=1)
    independent = ~entangled
    for position in np.flatnonzero(entangled):
        independent[position] = True
        if np.linalg.eigvalsh(gram[np.ix_(independent, independent)])[0] < _COLLINEAR:
            independent[position] = False
    return independent, entangled
