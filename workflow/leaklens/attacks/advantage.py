"""tables/ranking.csv: how much more often a model ranks the true object first than a guesser would."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import polars as pl

from leaklens.base.uncertainty import Mean, clustered_share

RANKING = pl.Schema(
    {
        **dict.fromkeys(("task", "model", "prompt"), pl.String),
        **dict.fromkeys(("asked", "ranked_first"), pl.Int64),
        **dict.fromkeys(("top_1", "chance", "control_top_1", "mean_reciprocal_rank"), pl.Float64),
        **dict.fromkeys(("advantage", "advantage_low", "ceiling"), pl.Float64),
        "could_not_run": pl.String,
    }
)
"""`ceiling` is the `advantage_low` of a model that ranks every true object first."""


def ranking_table(
    scores: Mapping[tuple[str, str, str], pl.DataFrame],
    notes: Mapping[tuple[str, str, str], Mapping[str, Any]],
    controls: Mapping[str, Collection[str]],
) -> pl.DataFrame:
    """A RANKING row for each task, model and prompt, against the model's controls."""
    rows = []
    for (task, model, prompt), own in scores.items():
        row = {"task": task, "model": model, "prompt": prompt, "asked": len(own)}
        theirs = (scores.get((task, control, prompt)) for control in controls.get(model, ()))
        if len(own):
            row |= _advantage(own, [it for it in theirs if it is not None and len(it) == len(own)])
        rows.append(row | {"could_not_run": notes[task, model, prompt].get("could_not_run")})
    return pl.DataFrame(rows, RANKING)


def _advantage(own: pl.DataFrame, controls: list[pl.DataFrame]) -> dict[str, Any]:
    """Measure the advantage in ranking over chance or the best control, whichever is higher.

    Only a person's pairs are taken to go together. Clusters of equal objects would leave a column
    of three categories with three trials, and no model could then be shown to know it.
    """
    people = own.select("subject_id", "object_id", cluster_id="subject_id")
    chance, right = float(own["chance_first"].sum()) / len(own), own["correct"]
    others = [control["correct"] for control in controls]

    def share(hits: pl.Series) -> Mean:
        return clustered_share(people.with_columns(hit=hits), "hit")

    def lowest(hits: pl.Series) -> float:
        top = share(hits)
        paired = (_paired_low(top, share(other), hits, other) for other in others)
        return min([(top.low or 0) - chance, *paired])

    top_1, control = share(right).value, max((share(it).value for it in others), default=None)
    return {
        "ranked_first": right.sum(),
        "top_1": top_1,
        "chance": chance,
        "control_top_1": control,
        "mean_reciprocal_rank": (1 / own["decoy_rank"]).mean(),
        "advantage": top_1 - max(chance, control or 0),
        "advantage_low": lowest(right),
        "ceiling": lowest(right | True),
    }


def _paired_low(own: Mean, other: Mean, hits: pl.Series, other_hits: pl.Series) -> float:
    """The lower end for a difference of paired shares, from their Wilson intervals (Newcombe 1998)."""
    below, above = own.value - (own.low or 0), (other.high or 1) - other.value
    spread = math.sqrt(own.value * (1 - own.value) * other.value * (1 - other.value))
    both = float((hits & other_hits).sum()) / len(hits)
    correlation = (both - own.value * other.value) / spread if spread else 0
    variance = below**2 + above**2 - 2 * correlation * below * above
    return own.value - other.value - math.sqrt(max(variance, 0))
