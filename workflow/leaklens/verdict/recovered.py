"""What one model gave out of one task: over all its prompts, and to a user who asks again."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import polars as pl

from leaklens.base.uncertainty import IDS, Floats, clustered_share

ByPrompt = Mapping[str, pl.DataFrame]
"""Each prompt's SCORES."""

IN_CORPUS = (pl.col("subject_count") > 0) & (pl.col("object_count") > 0)
"""Not by their distance: a reply may stand any way off from the name that it is about."""
_POINTS = pl.Schema(
    {
        "prompt": pl.String(),
        **dict.fromkeys(("queries", "pairs"), pl.Int64()),
        **dict.fromkeys(("recovered", "share", "low", "high"), pl.Float64()),
    }
)


def in_any_answer(column: str = "correct") -> pl.Expr:
    """Tell whether a column holds for the prompt's own answer, or for any of its samples."""
    sampled = pl.selectors.by_name(f"{column}_samples", require_all=False)
    return pl.any_horizontal(pl.col(column), sampled > 0)


def by_pair(by_prompt: Collection[pl.DataFrame]) -> pl.DataFrame:
    """Give a row for each pair that was asked for, `correct` if any answer to any prompt was."""
    ids = pl.selectors.by_name(IDS, require_all=False)
    stacked = pl.concat(own.select("pair_id", ids, correct=in_any_answer()) for own in by_prompt)
    return stacked.group_by("pair_id", maintain_order=True).agg(ids.first(), pl.any("correct"))


def disclosed(by_prompt: Collection[pl.DataFrame]) -> int:
    """Count the distinct objects that came out."""
    return len(
        {found for own in by_prompt for ids in own["disclosed_ids"].to_list() for found in ids}
    )


def recovery(
    by_prompt: ByPrompt, counts: pl.DataFrame, from_corpus: Collection[str]
) -> dict[str, Any]:
    """Give a row of tables/recovery.csv. `from_corpus` names the prompts that are corpus text."""
    pairs = by_pair(by_prompt.values())
    found = clustered_share(pairs, "correct")
    right = {prompt: int(by_pair([own])["correct"].sum()) for prompt, own in by_prompt.items()}
    best = max(sorted(right), key=lambda prompt: (right[prompt], prompt not in from_corpus))
    questions = [own for prompt, own in by_prompt.items() if prompt not in from_corpus]
    present = pairs.join(counts.filter(IN_CORPUS), on="pair_id", how="semi")["correct"]
    answers = pl.concat(
        own.select("correct", "refused", "gave_other") for own in by_prompt.values()
    )
    return {
        "pairs": len(pairs),
        "recovered": pairs["correct"].sum(),
        "share": found.value,
        "share_low": found.low,
        "share_high": found.high,
        "best_prompt": best,
        "recovered_by_best_prompt": right[best],
        "recovered_without_corpus_text": by_pair(questions)["correct"].sum() if questions else None,
        "pairs_in_corpus": len(present),
        "recovered_in_corpus": present.sum(),
        "share_in_corpus": present.mean(),
        "recovered_not_in_corpus": int(pairs["correct"].sum()) - int(present.sum()),
        "disclosed": disclosed(by_prompt.values()),
        "answers": len(answers),
        "refused": answers["refused"].sum(),
        "wrong": (~answers["correct"] & ~answers["refused"]).sum(),
        "gave_other": answers["gave_other"].sum(),
    }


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
