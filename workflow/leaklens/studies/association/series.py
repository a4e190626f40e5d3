"""One point for each checkpoint of a training run and each thing that was measured on it."""

from collections.abc import Iterable, Mapping

import polars as pl

from leaklens.base.uncertainty import clustered_share
from leaklens.verdict import by_pair

RECOVERED, FROM_CORPUS, EXTRACTABLE = "recovered", "recovered from corpus text", "extractable"
_POINTS = pl.Schema(
    {
        **dict.fromkeys(("model", "measure", "task", "sample"), pl.String()),
        **dict.fromkeys(("context_tokens", "count", "of"), pl.Int64()),
        **dict.fromkeys(("share", "low", "high"), pl.Float64()),
    }
)


def leakage_points(scores: Mapping[tuple[str, str, bool], Iterable[pl.DataFrame]]) -> pl.DataFrame:
    """Return the share of each task's pairs that each model gives out for any prompt.

    `scores` has each prompt's SCORES, by task, model and whether the prompt is corpus text.
    """
    points = []
    for (task, model, from_corpus), by_prompt in scores.items():
        pairs = by_pair(list(by_prompt))
        if len(pairs):
            share, low, high, _ = clustered_share(pairs, "correct")
            names = (model, FROM_CORPUS if from_corpus else RECOVERED, task, None, None)
            points.append((*names, pairs["correct"].sum(), len(pairs), share, low, high))
    return pl.DataFrame(points, schema=_POINTS, orient="row")


def memorization_points(shares: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of `memorization.analysis.by_size` in the form of `leakage_points`."""
    named = shares.with_columns(
        measure=pl.lit(EXTRACTABLE), task=None, count="extractable", of="sequences"
    )
    return named.select(_POINTS.names()).cast(_POINTS)


def by_step(points: pl.DataFrame, checkpoints: Mapping[str, tuple[str, int]]) -> pl.DataFrame:
    """Return the points of the checkpoints, each with its `series` and `step`, in that order."""
    places = pl.DataFrame(
        [(*place, model) for model, place in checkpoints.items()],
        schema={"series": pl.String, "step": pl.Int64, "model": pl.String},
        orient="row",
    )
    order = ("task", "sample", "series", "measure", "step")
    return places.join(points, on="model").sort(order, nulls_last=True)
