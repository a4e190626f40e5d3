"""The maximum of a logistic likelihood, and its clustered covariance.

statsmodels has the first, but no penalty on chosen terms and no jackknife, and importing it takes
longer than all of a small study's fits. The tests compare the two.
"""

from typing import NamedTuple

import numpy as np

from leaklens.base.uncertainty import Floats, Integers, expit
from leaklens.studies.statistics.estimates import Flags, NotEstimable

SEPARATED = "the fit separates correct from wrong answers, or does not converge"
_ITERATIONS, _HALVINGS = 30, 20
_TOLERANCE = 1e-6
# Below this leverage, two terms of a series stand in for a cluster's own system of equations.
_LIGHT = 0.1


class Maximum(NamedTuple):
    """The maximum of a likelihood. The first three fields are named as in statsmodels."""

    params: Floats
    llf: float
    normalized_cov_params: Floats
    variances: Floats
    """Of each answer."""


def newton(
    matrix: Floats, outcomes: Flags | Floats, penalty: Floats, start: Floats | None = None
) -> Maximum:
    """Maximize a logistic likelihood by Newton's method, or raise NotEstimable.

    `penalty` is the precision of each coefficient's normal prior around zero.
    """

    def likelihood(params: Floats) -> tuple[float, Floats]:
        log_odds = matrix @ params
        value = outcomes @ log_odds - np.logaddexp(0, log_odds).sum() - penalty @ params**2 / 2
        return float(value), expit(log_odds)

    params = np.zeros(matrix.shape[1]) if start is None else start
    value, chances = likelihood(params)
    for _ in range(_ITERATIONS):
        variances = chances * (1 - chances)
        scaled = matrix * np.sqrt(variances)[:, None]
        try:
            root = np.linalg.inv(np.linalg.cholesky(scaled.T @ scaled + np.diag(penalty)))
        except np.linalg.LinAlgError:
            break
        inverse = root.T @ root
        step = inverse @ ((outcomes - chances) @ matrix - penalty * params)
        if np.abs(step).max() < _TOLERANCE:
            return Maximum(params + step, value, inverse, variances)
        for _ in range(_HALVINGS):
            reached, chances = likelihood(params + step)
            if reached >= value - _TOLERANCE:
                break
            step /= 2
        params, value = params + step, reached
    raise NotEstimable(SEPARATED)


def jackknife(matrix: Floats, correct: Flags, clusters: Integers, found: Maximum) -> Floats:
    """Return the covariance, from how far one Newton step moves the fit without each cluster.

    The usual sandwich is too small where a few clusters are large, since the fit bends towards
    them (MacKinnon, Nielsen and Webb 2023). On LAMA it falls short by a quarter.
    """
    order = np.argsort(clusters, kind="stable")
    starts = np.flatnonzero(np.diff(clusters[order], prepend=-1))
    sizes = np.diff(starts, append=len(order))
    root = np.linalg.cholesky(found.normalized_cov_params)
    # In these coordinates the information of all pairs together is the identity.
    rows, variances = matrix[order] @ root, found.variances[order]
    residuals = (correct - expit(matrix @ found.params))[order]
    scores = np.add.reduceat(rows * residuals[:, None], starts)
    pulls = variances * np.einsum("ij,ij->i", rows, np.repeat(scores, sizes, axis=0))
    moves = scores + np.add.reduceat(rows * pulls[:, None], starts)
    leverages = np.add.reduceat(variances * np.einsum("ij,ij->i", rows, rows), starts)
    # A little more than the identity, for a cluster that alone decides a coefficient.
    whole = (1 + 1e-4) * np.eye(len(root))
    for heavy in np.flatnonzero(leverages > _LIGHT):
        own = slice(starts[heavy], starts[heavy] + sizes[heavy])
        others = whole - (rows[own].T * variances[own]) @ rows[own]
        moves[heavy] = np.linalg.solve(others, scores[heavy])
    moves = moves @ root.T
    return np.asarray(moves.T @ moves * (len(starts) - 1) / len(starts))
