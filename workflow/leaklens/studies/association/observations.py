"""Scores and counts in one frame, as the figures' curves take them."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from leaklens.base.storage import COUNTS, SCORES
from leaklens.studies.association.totals import with_counts


def scores_by_prompt(
    runs: Sequence[tuple[str, str, str]], scores: Sequence[Path], task: str, model: str
) -> dict[str, pl.DataFrame]:
    """Return one task's and model's SCORES by prompt, without prompts that asked for no pair."""
    own = {run[2]: path for run, path in zip(runs, scores, strict=True) if run[:2] == (task, model)}
    return {prompt: frame for prompt, path in own.items() if len(frame := SCORES.read(path))}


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
