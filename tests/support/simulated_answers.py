"""Counts and answers drawn from a logistic model whose coefficients are known."""

import numpy as np
import polars as pl
from scipy.special import expit, ndtr

from leaklens.base.uncertainty.clusters import clusters_of
from leaklens.config.counting import Aes
from leaklens.items.kinds.catalogue import KINDS
from leaklens.items.pairs.labels import with_ids

AES = Aes()
_LOGISTIC_SD = 1.7  # Of the normal curve that is nearest to the logistic one.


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


def lama_like_counts(pairs=31_161, relations=38, seed=0):
    """With the skew of the authors' counts for LAMA: a few objects hold many of the pairs, subjects
    are a thousandth as common as objects, AES follows the subject, and a few pairs hold most
    co-occurrences."""
    random = np.random.default_rng(seed)
    shares = 1 / (np.arange(2000) + 5) ** 1.0
    objects = random.choice(2000, pairs, p=shares / shares.sum())
    object_counts = 10 ** (
        5.9 - 0.45 * np.log10(np.arange(2000) + 1) + random.normal(0, 0.45, 2000)
    )
    fame = 0.35 + random.gamma(2.8, 0.67, pairs).clip(max=7)
    closeness = 0.76 * fame - 0.65 + random.normal(0, 0.7, pairs)
    in_range = random.poisson(
        10 ** (closeness[:, None] + random.normal([-0.9, -0.5, -0.1, 0, 0.1], 0.35, (pairs, 5)))
    )
    # Most of an object's pairs are of one relation.
    relation = np.where(random.random(pairs) < 0.6, objects, random.integers(0, 2000, pairs))
    counts = pl.DataFrame(
        {
            "pair_id": np.arange(pairs),
            "subject": [f"subject {number}" for number in range(pairs)],
            "object": [f"object {number}" for number in objects],
            "relation": [f"R{number}" for number in relation % relations],
            "answer_in_prompt": random.random(pairs) < 0.14,
            "subject_count": random.poisson(10**fame),
            "object_count": object_counts[objects].astype(np.int64),
            **{f"cooc_{d}": in_range.cumsum(1)[:, i] for i, d in enumerate(AES.thresholds)},
            "aes": in_range @ np.array(AES.weights),
        }
    )
    return with_order(with_ids(counts, KINDS["fact"]), seed)


def with_order(counts, seed=0):
    """The authors did not count which label comes first, so that is drawn."""
    random = np.random.default_rng([seed, 2])
    totals = counts.select(f"cooc_{d}" for d in AES.thresholds).to_numpy()
    first = random.binomial(np.diff(totals, prepend=0), random.beta(2, 2, (len(counts), 1)))
    columns = zip(AES.thresholds, first.cumsum(1).T, strict=True)
    return counts.with_columns(**{f"subject_first_{d}": column for d, column in columns})


def log10(value, at_zero=0.0):
    return pl.when(value > 0).then(value.log10()).otherwise(at_zero)


def answer(counts, log_odds, seed=0, shared=0.0):
    """Add `chance` and `correct`, drawn with these log odds.

    The pairs of a cluster share their luck as under an effect of SD `shared` on the log odds. It
    is drawn so that `chance` stays each pair's chance over all clusters, and the truth is known.
    """
    chance = expit(counts.with_columns(odds=log_odds)["odds"].to_numpy())
    random = np.random.default_rng([seed, 1])
    luck = random.random(len(counts))
    if shared:
        own, of_cluster = random.normal(size=(2, len(counts)))
        mixed = _LOGISTIC_SD * own + shared * of_cluster[clusters_of(counts)]
        luck = ndtr(mixed / np.hypot(_LOGISTIC_SD, shared))
    return counts.with_columns(chance=chance, correct=luck < chance)
