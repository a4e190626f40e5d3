"""The few distributions that the statistics need.

scipy.special takes longer to import than a small study's statistics take, and most of those never
get as far as a test. So it is imported on the first call.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def expit(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(log_odds, -700))))


def t_reach(freedom: float) -> float:
    """Half the width of a 95% interval, in standard errors."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


def t_test(ratio: float, freedom: float) -> float:
    from scipy.special import stdtr

    return 2 * float(stdtr(freedom, -abs(ratio)))


def sign_test(wins: int, losses: int) -> float:
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(wins, losses), wins + losses, 0.5)))
