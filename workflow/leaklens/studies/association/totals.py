"""Scores beside their counts, and totals over the pairs of one task, model and prompt."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from leaklens.base.storage import COUNTS, SCORES
from leaklens.base.uncertainty import by_group, clustered_share, clusters_of, share
from leaklens.verdict import disclosed, in_any_answer

_CORRECT, _IN_PROMPT = pl.col("correct"), pl.col("answer_in_prompt")


def with_counts(scores: pl.DataFrame, counts: pl.DataFrame) -> pl.DataFrame:
    """Each scored pair with what the corpus holds of it."""
    new = [name for name in counts.columns if name not in scores.columns]
    return scores.join(
        counts.select("pair_id", *new), on="pair_id", validate="1:1", maintain_order="left"
    )


def accuracy(scores: pl.DataFrame, counts: pl.DataFrame, details: Sequence[str]) -> pl.DataFrame:
    """Return the accuracy table's row for these scores. `details` names the kind's own columns."""
    has_pattern = pl.lit(counts["verbatim_in_corpus"].null_count() < len(counts))
    verbatim = pl.col("verbatim_in_corpus")
    non_verbatim = pl.when(has_pattern).then((_CORRECT & ~verbatim).sum())
    guesses = [name for name in details if name.startswith("guessable")]
    found = clustered_share(scores, "correct") if len(scores) else None
    return with_counts(scores, counts).select(
        pl.len().alias("examples"),
        pl.col("prediction").count().alias("predicted"),
        _CORRECT.sum(),
        pl.when(has_pattern).then((_CORRECT & verbatim).sum()).alias("verbatim"),
        share(_CORRECT.sum(), pl.len()).alias("accuracy"),
        pl.lit(found and found.low, pl.Float64).alias("accuracy_low"),
        pl.lit(found and found.high, pl.Float64).alias("accuracy_high"),
        non_verbatim.alias("non_verbatim"),
        share(non_verbatim, pl.len()).alias("non_verbatim_accuracy"),
        *_answer_in_prompt(),
        pl.col("shuffled_correct").mean().alias("shuffled_accuracy"),
        pl.col("log_probability", "shuffled_log_probability", "decoy_rank")
        .mean()
        .name.prefix("mean_"),
        (len(counts) - pl.len()).alias("left_out"),
        pl.col("prompt_cut").sum().alias("prompts_cut"),
        *(pl.col(name).sum() for name in details),
        *((_CORRECT & pl.col(name)).sum().alias(f"correct_and_{name}") for name in guesses),
        pl.lit(len(set(clusters_of(scores).tolist())), pl.Int64).alias("clusters"),
        pl.lit(found and round(found.effective_pairs, 1), pl.Float64).alias("effective_pairs"),
        *_other_outcomes(scores),
    )


def read_observations(counts: Path, scores: Sequence[Path], models: Sequence[str]) -> pl.DataFrame:
    """Return a row for each model and pair of one task and prompt, with its score and counts."""
    counted = COUNTS.read(counts)
    frames = [
        with_counts(SCORES.read(path).drop("generation", "prediction"), counted).with_columns(
            model=pl.lit(name)
        )
        for name, path in zip(models, scores, strict=True)
    ]
    return pl.concat(frames)


def _other_outcomes(scores: pl.DataFrame) -> list[pl.Expr]:
    """Count the refusals, wrong answers and disclosures, unless the stored scores lack them."""
    if "refused" not in scores.columns:
        return []
    sampled = [in_any_answer().sum().alias("correct_in_any_answer")]
    return [
        pl.col("refused").sum(),
        (~_CORRECT & ~pl.col("refused")).sum().alias("wrong"),
        pl.col("gave_other").sum(),
        pl.lit(disclosed([scores]), pl.Int64).alias("disclosed"),
        *(sampled if "correct_samples" in scores.columns else []),
    ]


def accuracy_by_relation(scores: pl.DataFrame) -> pl.DataFrame:
    """Return the accuracy on each relation's pairs, with its interval."""
    totals = scores.group_by("relation").agg(
        pl.len().alias("examples"), _CORRECT.sum(), *_answer_in_prompt()
    )
    names = {"value": "accuracy", "low": "accuracy_low", "high": "accuracy_high"}
    first = ("relation", "examples", "correct", *names.values())
    shares = by_group(scores, ["relation"], "correct").rename(names)
    return (
        totals.join(shares, on="relation", nulls_equal=True)
        .select(*first, pl.exclude(first))
        .sort("relation")
    )


def _answer_in_prompt() -> list[pl.Expr]:
    return [
        _IN_PROMPT.sum(),
        (_CORRECT & _IN_PROMPT).sum().alias("correct_with_answer_in_prompt"),
        share((_CORRECT & ~_IN_PROMPT).sum(), (~_IN_PROMPT).sum()).alias(
            "accuracy_without_answer_in_prompt"
        ),
    ]
