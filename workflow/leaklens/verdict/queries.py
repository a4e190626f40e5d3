"""How much a user recovers who asks again and again: what a rate limit would leave."""

from collections.abc import Collection

import numpy as np
import polars as pl

from leaklens.base.uncertainty import Floats, clustered_share
from leaklens.verdict.recovered import ByPrompt

_POINTS = pl.Schema(
    {
        "prompt": pl.String(),
        **dict.fromkeys(("queries", "pairs"), pl.Int64()),
        **dict.fromkeys(("recovered", "share", "low", "high"), pl.Float64()),
    }
)


def chance_within(queries: int, samples: int) -> Floats:
    """Give the chance that a draw of `queries` samples holds a right one, for 0 to `samples` right.

    This is the unbiased estimate of Chen et al. 2021, in which the samples' order plays no part.
    """
    missed = np.cumprod(np.clip(1 - queries / (samples - np.arange(samples)), 0, None))
    return np.concatenate([[0.0], 1 - missed])


def recovery_vs_queries(by_prompt: ByPrompt, from_corpus: Collection[str]) -> pl.DataFrame:
    """Give the share of pairs that is recovered at each number of queries.

    It takes the model's own best prompt, so that each model spends the same queries on a pair. A
    prompt that is corpus text is taken only where there is no other.
    """
    asked = {prompt: own for prompt, own in sorted(by_prompt.items()) if len(own)}
    asked = {prompt: own for prompt, own in asked.items() if prompt not in from_corpus} or asked
    if not asked:
        return _POINTS.to_frame()
    right = {prompt: own["correct_samples"].to_numpy() for prompt, own in asked.items()}
    best = max(asked, key=lambda prompt: ((right[prompt] > 0).sum(), right[prompt].sum()))
    scores, points = asked[best], []
    samples = len(scores["samples"][0])
    for queries in sorted({*(2**power for power in range(samples.bit_length())), samples}):
        chance = chance_within(queries, samples)[right[best]]
        share, low, high, _ = clustered_share(scores.with_columns(chance=chance), "chance")
        points.append((best, queries, len(scores), float(chance.sum()), share, low, high))
    return pl.DataFrame(points, schema=_POINTS, orient="row")
