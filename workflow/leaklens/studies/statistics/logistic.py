"""Logistic regression of correctness, with clustered errors.

An observed frame has a row for each pair: `correct`, `answer_in_prompt`, `relation`, the ids of
`base.uncertainty.clusters` (or `object`, in one spelling for each) and the columns of the counts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from leaklens.base.uncertainty import Floats, Integers, codes
from leaklens.studies.statistics.estimates import (
    MIN_ANSWERS,
    Estimate,
    Flags,
    NotEstimable,
    TermGap,
    effective_clusters,
    need_answers,
    strata_and_clusters,
    with_interval,
)
from leaklens.studies.statistics.newton import SEPARATED, Maximum, jackknife, newton

ANSWERS_PER_SLOPE = 5
MAX_RELATIONS = 200
# A standard error of this many log odds over a term's own spread marks a flat likelihood.
_FLAT = 50.0
_COLLINEAR = 1e-9
SHAPE_PENALTY = 1 / 3**2
"""The precision of a weak prior on the terms that only give a curve its shape, in log odds."""
# Their pairs all have AES 0 too, and so few right answers that two indicators often separate them.
_NESTED = frozenset({"subject_count_is_zero", "object_count_is_zero"})

Terms = Mapping[str, pl.Expr]


def logarithm(name: str, value: pl.Expr) -> dict[str, pl.Expr]:
    """Return the terms for the logarithm of a count.

    Zero has no logarithm, so it gets an indicator of its own, measured against the value 1.
    """
    return {
        f"log10_{name}": pl.when(value > 0).then(value.log10()).otherwise(0.0),
        f"{name}_is_zero": value <= 0,
    }


OCCURRENCE = pl.col("subject_count") + pl.col("object_count")
AES = logarithm("aes", pl.col("aes"))
LABEL_COUNTS = {
    **logarithm("subject_count", pl.col("subject_count")),
    **logarithm("object_count", pl.col("object_count")),
}
HELD_FIXED = {**LABEL_COUNTS, "answer_in_prompt": pl.col("answer_in_prompt")}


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
    shapes: frozenset[str] = frozenset()
    """The terms under SHAPE_PENALTY."""
    dependences: Mapping[str, Floats] = field(default_factory=dict)
    """Each entangled term's part in each sum of columns that is zero for all pairs."""

    @property
    def penalty(self) -> Floats:
        """The precision of each coefficient's prior, which is zero for most."""
        shaped = [SHAPE_PENALTY * (name in self.shapes | _NESTED) for name in self.names]
        return np.concatenate([np.zeros(self.matrix.shape[1] - len(shaped)), shaped])

    def contrast(self, parts: Mapping[str, float]) -> Floats:
        """Return each column's weight in a sum of coefficients, or raise NotEstimable.

        A weighted sum of coefficients can be known though its entangled parts are not.
        """
        weights = np.zeros(self.matrix.shape[1])
        entangled = [w * self.dependences[n] for n, w in parts.items() if n in self.dependences]
        if entangled and np.abs(np.sum(entangled, axis=0)).max() > 1e-4:
            raise NotEstimable(TermGap.ENTANGLED)
        for name, weight in parts.items():
            if name in self.names:
                weights[self.names.index(name) - len(self.names)] = weight
            elif name not in self.dependences and name not in self.shapes:
                raise NotEstimable(self.unknowable[name])
        return weights

    def position(self, name: str) -> int:
        """Return a term's column in the matrix, or raise NotEstimable."""
        if name in self.unknowable:
            raise NotEstimable(self.unknowable[name])
        return int(self.matrix.shape[1]) - len(self.names) + self.names.index(name)

    def extended(self, columns: Mapping[str, Floats]) -> "Design":
        """Return the design with more columns, or raise NotEstimable if they add nothing new."""
        matrix = np.column_stack([self.matrix, *columns.values()])
        if not matrix.any(axis=0).all() or _independent_columns(matrix)[1].size:
            raise NotEstimable(TermGap.ENTANGLED)
        return replace(self, matrix=matrix, names=[*self.names, *columns])


@dataclass(frozen=True)
class Fit:
    """A fitted regression, with the clustered covariance of its coefficients."""

    design: Design
    coefficients: Floats
    covariance: Floats
    maximum: Maximum

    def estimate(self, term: str, parts: Mapping[str, float] | None = None) -> Estimate:
        """One term's coefficient or, with `parts`, a weighted sum of several."""
        parts = parts or {term: 1.0}
        try:
            value, error = self.value_and_error(parts)
        except NotEstimable as reason:
            return Estimate(term, status=reason.status)
        return self.on_its_pairs(with_interval(term, value, error, self.clusters_behind(parts)))

    def value_and_error(self, parts: Mapping[str, float]) -> tuple[float, float]:
        """Return a weighted sum of coefficients, and its standard error."""
        weights = self.design.contrast(parts)
        variance = max(float(weights @ self.covariance @ weights), 0.0)
        return float(weights @ self.coefficients), float(np.sqrt(variance))

    def clusters_behind(self, parts: Mapping[str, float]) -> float:
        """Return the effective number of clusters that this sum's error rests on."""
        direction = self.maximum.normalized_cov_params @ self.design.contrast(parts)
        information = self.maximum.variances * (self.design.matrix @ direction) ** 2
        return effective_clusters(information, self.design.clusters)

    def on_its_pairs(self, estimate: Estimate) -> Estimate:
        """Return the estimate with the numbers of pairs and correct answers that the fit used."""
        correct = self.design.correct
        return estimate._replace(pairs=len(correct), correct=int(correct.sum()))


def design(observed: pl.DataFrame, terms: Terms, shapes: Terms | None = None) -> Design:
    """Choose the pairs and columns for a regression on `terms`, or raise NotEstimable."""
    correct, (strata, clusters) = observed["correct"].to_numpy(), strata_and_clusters(observed)
    need_answers(correct, clusters)
    shapes = {**(shapes or {})}
    shapes |= {f"stratum_{n}": pl.lit(pl.Series(strata == n)) * 1.0 for n in np.unique(strata)[1:]}
    columns = {column.name: column.to_numpy() for column in observed.select(**terms, **shapes)}
    indicators = {name: column for name, column in columns.items() if column.dtype == np.bool_}
    relations = codes(observed["relation"])
    rows, unknowable = _without_certain_groups(correct, relations, indicators)
    correct, clusters = correct[rows], clusters[rows]
    if not rows.any():
        raise NotEstimable("relation and the indicators separate correct from wrong answers")
    need_answers(correct, clusters)

    for name, column in columns.items():
        if np.ptp(column[rows].astype(np.float64)) == 0:
            unknowable.setdefault(name, TermGap.CONSTANT)
    names = [name for name in columns if name not in unknowable]
    slopes = sum(name not in indicators and name not in shapes for name in names)
    need_answers(correct, clusters, max(MIN_ANSWERS, ANSWERS_PER_SLOPE * slopes))
    present = np.unique(relations[rows])
    if len(present) > min(MAX_RELATIONS, len(correct) / MIN_ANSWERS):
        raise NotEstimable("there are too many relations to give each an intercept")

    intercepts = relations[rows, None] == present
    matrix = np.column_stack([intercepts, *(columns[name][rows] for name in names)]).astype(float)
    independent, sums = _independent_columns(matrix)
    dependences = {
        name: parts
        for name, parts in zip(names, sums[len(present) :], strict=True)
        if (np.abs(parts) > 1e-5).any()
    }
    unknowable |= dict.fromkeys(dependences, TermGap.ENTANGLED)
    names = [name for name, kept in zip(names, independent[len(present) :], strict=True) if kept]
    matrix = np.asfortranarray(matrix[:, independent])
    return Design(
        rows, correct, clusters, matrix, names, unknowable, frozenset(shapes), dependences
    )


def fit(design: Design, start: Floats | None = None) -> Fit:
    """Fit the regression, from the coefficients `start` if they are given."""
    found = maximize(design, start)
    covariance = jackknife(design.matrix, design.correct, design.clusters, found)
    return Fit(design, found.params, covariance, found)


def maximize(design: Design, start: Floats | None = None) -> Maximum:
    """The likelihood's maximum, if it has a proper one."""
    found = newton(design.matrix, design.correct, design.penalty, start)
    errors = np.sqrt(np.diag(found.normalized_cov_params)) * design.matrix.std(axis=0)
    if not (errors < _FLAT).all():
        raise NotEstimable(SEPARATED)
    return found


def coefficients(
    observed: pl.DataFrame,
    terms: Terms,
    shown: Sequence[str],
    sums: Mapping[str, Mapping[str, float]] | None = None,
    shapes: Terms | None = None,
) -> list[Estimate]:
    """Fit a regression. Return the terms in `shown`, and then the weighted `sums` of terms."""
    wanted = {**dict.fromkeys(shown), **(sums or {})}
    try:
        fitted = fit(design(observed, terms, shapes))
    except NotEstimable as reason:
        return [Estimate(term, status=reason.status) for term in wanted]
    return [fitted.estimate(term, parts) for term, parts in wanted.items()]


def _without_certain_groups(
    correct: Flags, relations: Integers, indicators: Mapping[str, Flags]
) -> tuple[Flags, dict[str, str]]:
    """Set aside each group whose answers are all wrong, or all correct.

    Its own coefficient is infinite, and at that limit its pairs say nothing of the others.
    """
    rows, unknowable = np.ones(len(correct), dtype=bool), dict[str, str]()
    while True:
        before = rows.sum()
        right = np.bincount(relations, rows & correct)
        rows &= ((right > 0) & (right < np.bincount(relations, rows)))[relations]
        for name, indicator in indicators.items():
            for group in (indicator, ~indicator):
                answers = correct[rows & group]
                if 0 < len(answers) < rows.sum() and answers.all() == answers.any():
                    unknowable[name] = TermGap.ALL_CORRECT if answers[0] else TermGap.ALL_WRONG
                    rows &= ~group
        if rows.sum() == before:
            return rows, unknowable


def _independent_columns(matrix: Floats) -> tuple[Flags, Floats]:
    """Columns that span the same space, and the weights of each sum of columns that is zero."""
    gram = matrix.T @ matrix
    lengths = np.sqrt(np.diag(gram))
    gram /= np.outer(lengths, lengths)
    sizes, directions = np.linalg.eigh(gram)
    sums = directions[:, sizes < _COLLINEAR] / lengths[:, None] * np.sqrt(len(matrix))
    entangled = (np.abs(sums) > 1e-5).any(axis=1)
    independent = ~entangled
    for position in np.flatnonzero(entangled):
        independent[position] = True
        if np.linalg.eigvalsh(gram[np.ix_(independent, independent)])[0] < _COLLINEAR:
            independent[position] = False
    return independent, sums
