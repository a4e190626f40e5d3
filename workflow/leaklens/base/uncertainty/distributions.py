"""The few distributions that the statistics need.

scipy.special takes longer to import than a small study's statistics take, and most of those never
get as far as a test. So it is imported on the first call.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def expit(log_odds: Floats) -> Floats:
    """The probabilities that have these log-odds."""
    return np.asarray(1 / (1 + np.exp(-np.maximum(log_odds, -700))))


def t_critical(freedom: float) -> float:
    """Half the width of a 95% interval by Student's t, in standard errors."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


def approximate_t_critical(freedom: float) -> float:
    """Approximate `t_critical` without scipy (Abramowitz and Stegun 26.7.5).

    It is within 0.2% from three degrees of freedom on.
    """
    return float(
        np.polyval([0.732898, 1.589534, 2.555850, 2.822499, 2.372271, 1.959964], 1 / freedom)
    )


def t_test(ratio: float, freedom: float) -> float:
    """The two-sided p-value of an estimate that is `ratio` times its standard error."""
    from scipy.special import stdtr

    return 2 * float(stdtr(freedom, -abs(ratio)))


def sign_test(wins: int, losses: int) -> float:
    """The two-sided p-value of so many wins and losses, if both are equally likely."""
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
