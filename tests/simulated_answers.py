"""Counts and answers drawn from a logistic model whose coefficients are known."""

import numpy as np
import polars as pl
from scipy.special import expit

from leaklens.config.counting import Aes

AES = Aes()


def simulate_counts(pairs=6000, relations=4, seed=0):
    """Occurrence goes with AES, as in real corpora, and many pairs share an object."""
    random = np.random.default_rng(seed)
    objects = random.integers(0, max(pairs // 20, 1), pairs)
    fame = random.normal(0, 1.6, pairs)
    in_range = random.poisson(np.exp(fame[:, None] + random.normal(0, 1.2, (pairs, 5))))
    first = random.binomial(in_range, random.beta(0.7, 0.7, (pairs, 1)))
    return pl.DataFrame(
        {
            "pair_id": np.arange(pairs),
            "subject": [f"subject {number}" for number in range(pairs)],
            "object": [f"object {number}" for number in objects],
            "relation": [f"R{number}" for number in objects % relations],
            "answer_in_prompt": random.random(pairs) < 0.1,
            "subject_count": 1 + random.poisson(np.exp(3 + fame + random.normal(0, 1, pairs))),
            "object_count": 1 + objects % 7,
            **{f"cooc_{d}": in_range.cumsum(1)[:, i] for i, d in enumerate(AES.thresholds)},
            **{f"subject_first_{d}": first.cumsum(1)[:, i] for i, d in enumerate(AES.thresholds)},
            "aes": in_range @ np.array(AES.weights),
            "verbatim_in_corpus": pl.Series([None] * pairs, dtype=pl.Boolean),
        }
    )


def log10(value, at_zero=0.0):
    return pl.when(value > 0).then(value.log10()).otherwise(at_zero)


def answer(counts, log_odds, seed=0):
    """Add `chance` and `correct`, drawn with these log odds."""
    chance = expit(counts.with_columns(odds=log_odds)["odds"].to_numpy())
    drawn = np.random.default_rng([seed, 1]).random(len(counts)) < chance
    return counts.with_columns(chance=chance, correct=drawn)
