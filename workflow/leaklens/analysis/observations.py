"""Scores and counts in one frame, as the figures' curves take them."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from leaklens.analysis.accuracy import with_counts
from leaklens.storage.schemas import COUNTS, SCORES


def observations(counts: Path, scores: Sequence[Path], models: Sequence[str]) -> pl.DataFrame:
    """A row for each model and pair of one task and prompt."""
    counted = COUNTS.read(counts)
    frames = [
        with_counts(SCORES.read(path).drop("generation", "prediction"), counted).with_columns(
            model=pl.lit(name)
        )
        for name, path in zip(models, scores, strict=True)
    ]
    return pl.concat(frames)
