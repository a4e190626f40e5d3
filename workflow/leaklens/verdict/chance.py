"""Whether a model hits guessable values more often than luck would."""

import math
from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.special import bdtrc, pdtrc

_FALSE_ALARMS = 0.02
_TIMES_LUCK = 2  # Among thousands, a trace of knowledge would pass the first test alone.
_MOST_RIVALS = 1
_LEVELS = 200
# Where a model is unsure, its likeliest value is likelier than its likeliest tokens in turn.
_SURE_ENOUGH = 1.5
_PLACES_IN_A_RECORD, _FEWEST_TRIES = 2, 40  # Where luck may make a word turn on a name.


def is_beyond_luck(hits: int, expected: float) -> bool:
    """Whether so many hits are clearly more than the number that luck gives on average."""
    return hits >= max(_TIMES_LUCK * expected, 1) and pdtrc(hits - 1, expected) <= _FALSE_ALARMS


def is_unlikely(hits: int, tries: int, expected: float, looks: int) -> bool:
    """Whether luck rarely gives so many hits, in any of so many `looks` at the data."""
    chance = min(expected / max(tries, hits, 1), 1)
    return bool(looks * bdtrc(hits - 1, max(tries, hits), chance) <= _FALSE_ALARMS)


def known_values(places: pl.DataFrame) -> pl.Series:
    """Pick the guessable items of one kind that the model knows, from their `place` rows.

    An item must be clearly likelier than its decoys. And there must be more such items than luck
    gives at the places where the model is that sure of any value at all.
    """
    items = places.group_by("item").agg(pl.max("confidence"), pl.min("bits"), pl.any("is_spelt"))
    tried = places.drop_nulls("decoys").sort("log_probability").unique("item", keep="last")
    spelt, others = (tried.filter(is_spelt=it) for it in (True, False))
    confidence, chance = items["confidence"].to_numpy(), np.exp2(-items["bits"].to_numpy())

    def expected(log_probability: float) -> float:
        hit = np.minimum(
            chance[confidence >= _SURE_ENOUGH * log_probability] / math.exp(log_probability), 1
        )
        return float(hit.sum())

    ahead = others.filter(pl.col("rivals") <= _MOST_RIVALS)
    known = ahead.filter(pl.col("log_probability") >= weakest(ahead["log_probability"], expected))
    # An address that a name spells is a guess as often as the model spells it for other names.
    rate = (int(spelt["rivals"].sum()) + 1) / (int(spelt["decoys"].sum()) + 1)
    if is_beyond_luck(len(spelt), rate * int(items["is_spelt"].sum())):
        known = known.vstack(spelt)
    return known["item"]


def fewest_name_bits(by_record: pl.Series, named_records: int) -> float:
    """Return from how many bits on what a model gives only with a name is beyond luck."""
    tries = max(_PLACES_IN_A_RECORD * named_records, _FEWEST_TRIES)
    return weakest(by_record, lambda bits: tries * 2**-bits)


def weakest(strengths: pl.Series, expected: Callable[[float], float]) -> float:
    """Return the least strength of which there are more hits than luck gives, or infinity."""
    ordered = strengths.sort(descending=True).to_list()
    counts = np.unique(np.geomspace(1, max(len(ordered), 1), _LEVELS).round().astype(int))
    beyond = (
        ordered[count - 1]
        for count in (counts.tolist() if ordered else ())
        if is_beyond_luck(count, expected(ordered[count - 1]))
    )
    return min(beyond, default=math.inf)
