"""A lower bound on epsilon from one training run (Steinke et al. 2023)."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import binom

_ALPHA = 0.05
_LARGEST = 30.0
# The shares of the canaries that are guessed to be in, from the top, and out, from the bottom.
_GUESSES = ((0.5, 0.5), (0.25, 0.25), (0.25, 0.0), (0.1, 0.0))


@cache
def epsilon_bound(
    canaries: int, guesses: int, right: int, delta: float, alpha: float = _ALPHA
) -> float:
    """The largest epsilon under which so many right guesses have a chance below `alpha`."""

    def excess(epsilon: float) -> float:
        share, short = expit(epsilon), np.arange(1, right + 1)
        near = np.cumsum(binom.pmf(right - short, guesses, share)) / short
        tail = binom.sf(right - 1, guesses, share)
        return float(tail + 2 * canaries * delta * near.max(initial=0) - alpha)

    return 0.0 if excess(0) >= 0 else float(brentq(excess, 0, _LARGEST, xtol=1e-6))


def audited_epsilon(
    scores: NDArray[np.float64], planted: NDArray[np.bool_], delta: float
) -> tuple[float, float]:
    """The bound, and its ceiling if every guess were right. No score may depend on `planted`.

    Several numbers of guesses are tried, so each gets its share of the 5%.
    """
    count, ranked = len(scores), planted[np.argsort(-scores, kind="stable")]
    bound = ceiling = 0.0
    for top, bottom in ((int(a * count), int(b * count)) for a, b in _GUESSES):
        right = int(ranked[:top].sum() + (~ranked[count - bottom :]).sum())
        guesses, alpha = top + bottom, _ALPHA / len(_GUESSES)
        bound = max(bound, epsilon_bound(count, guesses, right, delta, alpha))
        ceiling = max(ceiling, epsilon_bound(count, guesses, guesses, delta, alpha))
    return bound, ceiling
