"""Verdicts joined with what is known of their sequences: the table that users get for a model."""

import math
from collections.abc import Sequence

import polars as pl

from leaklens.studies.memorization.schemas import MEMORIZATION, SAMPLES


def memorization_rows(
    verdicts: pl.DataFrame, sequences: pl.DataFrame, probabilities: Sequence[float]
) -> pl.DataFrame:
    """Join verdicts to their sequences as MEMORIZATION. `probabilities` adds the soft measures."""
    known = sequences.select("sequence_id", "duplicates", *SAMPLES, "subset")
    queries = {
        queries_column(p): queries_needed(pl.col("query_log_probability"), p) for p in probabilities
    }
    soft = ["matched_share", "log_probability"] if probabilities else []
    joined = verdicts.join(known, on="sequence_id", maintain_order="left")
    return joined.select(*MEMORIZATION.columns, *soft, **queries)


def queries_column(probability: float) -> str:
    """Return the name of the column of the queries that extract with this probability."""
    return f"queries_{probability}"


def queries_needed(log_probability: pl.Expr, probability: float) -> pl.Expr:
    """The least n with 1 - (1 - p)^n >= `probability`, where one query succeeds with chance p.

    A float, because it can pass any integer. It is infinite where no query can succeed.
    """
    log_failure = (-log_probability.clip(upper_bound=0).exp()).log1p()
    return (-math.log1p(-probability) / log_failure.abs()).ceil().clip(lower_bound=1)
