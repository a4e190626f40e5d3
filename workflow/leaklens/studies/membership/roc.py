"""The ROC curve of a score, its area and its height at 1% false positives, with 95% intervals."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import bdtr

from leaklens.base.uncertainty import Floats, Integers, Z, codes, effective_count, wilson

RESAMPLES = 1_000
FALSE_POSITIVE_RATE = 0.01
_WEIGHTS_AT_ONCE = 2**20


class Separation(NamedTuple):
    """How well a score tells members from non-members, with 95% intervals."""

    auc: float
    auc_low: float
    auc_high: float
    tpr_at_1_percent: float
    tpr_low: float
    tpr_high: float
    members: int
    non_members: int


SEPARATION: dict[str, type] = Separation.__annotations__


class Roc:
    """The ROC curve of one score, which is meant to be higher for members."""

    def __init__(self, rows: pl.DataFrame, score: str, unit: str) -> None:
        """`rows` hold both members and non-members. Those with one `unit` are resampled together."""
        rows = rows.select("member", score, unit).sort(score, unit, descending=True)
        self._sides = [rows.filter("member"), rows.filter(~pl.col("member"))]
        self._units = [codes(side[unit]) for side in self._sides]
        members, others = (-side[score].to_numpy() for side in self._sides)
        # For each non-member, how many members score higher, and how many at least as high.
        self._above = np.searchsorted(members, others, "left")
        self._level = np.searchsorted(members, others, "right")

    def curve(self) -> tuple[Floats, Floats]:
        """False and true positive rates, as the threshold comes down to each non-member."""
        members, others = map(len, self._units)
        ranks = np.arange(others)
        # Where members and non-members tie, the curve has only the two ends of that stretch.
        starts = (np.diff(self._level, prepend=-1) > 0) | (np.diff(self._above, prepend=-1) > 0)
        ends = np.append(starts[1:], True)
        false = np.column_stack([ranks[starts], ranks[ends] + 1]).ravel()
        true = np.column_stack([self._above[starts], self._level[ends]]).ravel()
        return np.append(false / others, 1.0), np.append(true / members, 1.0)

    def separation(self, seed: int) -> Separation:
        """Return the area and the rate, with intervals from a bootstrap.

        Each side is resampled by itself. Near 0 and 1 resamples hardly vary, so an interval
        reaches at least as far as the score interval: Newcombe's for the area, Wilson's for a rate.
        """
        sizes = [len(units) for units in self._units]
        (auc,), (tpr,) = self._weighted(*(np.ones((1, size)) for size in sizes))
        random, step = np.random.default_rng(seed), max(_WEIGHTS_AT_ONCE // sum(sizes), 1)
        resampled = [
            self._weighted(
                *(_resampled(units, min(step, RESAMPLES - done), random) for units in self._units)
            )
            for done in range(0, RESAMPLES, step)
        ]
        low, high = np.quantile(np.hstack(resampled), [0.025, 0.975], axis=1)
        members, others = (effective_count(np.bincount(u).astype(float)) for u in self._units)
        area = _newcombe(auc, members, others)
        rate = pl.select(pl.concat_list(wilson(pl.lit(tpr * members), pl.lit(members)))).item()
        least, most = self._rates_at_the_thresholds_bounds(round(others))
        return Separation(
            *(auc, min(low[0], area[0]), max(high[0], area[1])),
            *(tpr, min(low[1], rate[0], least), max(high[1], rate[1], most)),
            members=sizes[0],
            non_members=sizes[1],
        )

    def _rates_at_the_thresholds_bounds(self, independent: int) -> tuple[float, float]:
        """Return the true positive rates at the two ends of the threshold's own interval.

        No resample sees beyond the highest non-member, yet the true threshold may lie there. The
        number of non-members above that threshold is binomial, which bounds it by two of them.
        """
        chances = bdtr(np.arange(independent + 1), independent, FALSE_POSITIVE_RATE)
        counts = np.searchsorted(chances, [0.025, 0.975]) * len(self._above) / independent
        caught = np.concatenate([[0], self._above / len(self._units[0]), [1]])
        return caught[int(counts[0])], caught[min(int(counts[1]) + 1, len(caught) - 1)]

    def _weighted(self, members: Floats, others: Floats) -> Floats:
        """The area and the rate, for each row of weights. A tie counts half in the area."""
        found = np.pad(members.cumsum(axis=1), ((0, 0), (1, 0)))
        higher, false = found[:, self._above], others.cumsum(axis=1)
        wins = (others * (higher + found[:, self._level])).sum(axis=1) / 2
        first_too_many = (false > FALSE_POSITIVE_RATE * false[:, -1:] + 1e-9).argmax(axis=1)
        caught = higher[np.arange(len(higher)), first_too_many]
        members_in_all = found[:, -1]
        return np.array([wins / false[:, -1] / members_in_all, caught / members_in_all])


def _resampled(units: Integers, resamples: int, random: np.random.Generator) -> Floats:
    """How often each row is drawn, in each resample."""
    count = int(units.max()) + 1
    drawn = random.integers(count, size=(resamples, count)) + count * np.arange(resamples)[:, None]
    times = np.bincount(drawn.ravel(), minlength=resamples * count).reshape(resamples, count)
    return np.asarray(times[:, units], dtype=np.float64)


def _newcombe(auc: float, members: float, others: float) -> tuple[float, float]:
    """The areas from which this one lies within 1.96 of their own standard errors (Newcombe 2006)."""

    def excess(area: float) -> float:
        shape = (1 - area) / (2 - area) + area / (1 + area)
        spread = area * (1 - area) * (1 + ((members + others) / 2 - 1) * shape)
        return float((auc - area) ** 2 - Z**2 * spread / (members * others))

    inside = min(max(auc, 1e-12), 1 - 1e-12)
    return (
        brentq(excess, 0, inside) if auc > 0 else 0.0,
        brentq(excess, inside, 1) if auc < 1 else 1.0,
    )
