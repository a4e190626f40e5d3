from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.analysis import curves
from leaklens.analysis.observations import observations
from leaklens.figures import association as draw
from leaklens.figures.style import Palette
from leaklens.storage.files import copy_file
from leaklens.storage.schemas import MODELS

Drawer = Callable[[draw.Sheet, curves.Curves], None]


def run(
    task: str,
    prompt: str,
    counts: Path,
    scores: list[Path],
    reference: list[Path],
    models: Path,
    names: list[str],
    thresholds: list[int],
    min_bin: int,
    seed: int,
    note: str | None,
    figures: list[Path],
) -> dict[str, Any]:
    palette, rows = Palette(MODELS.read(models)), observations(counts, scores, names)
    levels = observations(counts, reference, names) if reference else rows.clear()
    left_out = {}
    for variant, subtitle, keep in draw.VARIANTS:
        kept, kept_levels = rows.filter(keep), levels.filter(keep)
        # Where no prompt holds its answer the twin is the same figure, and drawing is slow.
        same = variant and len(kept) == len(rows) and len(kept_levels) == len(levels)
        for name, points, drawer in _figures(kept, thresholds, min_bin, seed):
            files = [file for file in figures if file.stem == name + variant]
            left_out[name + variant] = points.left_out
            if same:
                for file in files:
                    copy_file(file.with_stem(name), file)
            else:
                sheet = draw.Sheet(files, f"{task}, prompt {prompt}{subtitle}", palette, note)
                drawer(sheet, curves.with_reference(points, kept_levels))
    return {"min_bin": min_bin, "pairs_in_small_bins": left_out}


def _figures(
    rows: pl.DataFrame, thresholds: list[int], min_bin: int, seed: int
) -> Iterator[tuple[str, curves.Curves, Drawer]]:
    by_distance = curves.by_distance(rows, thresholds, seed)
    by_frequency = curves.by_frequency(rows, thresholds, min_bin)
    by_occurrence = curves.by_bin(rows, curves.OCCURRENCE, min_bin)
    yield "accuracy_vs_distance", by_distance, draw.draw_distance
    yield "accuracy_vs_frequency", by_frequency, draw.draw_frequency
    yield "accuracy_vs_aes", curves.by_bin(rows, pl.col("aes"), min_bin), draw.draw_aes
    yield "accuracy_vs_occurrence", by_occurrence, draw.draw_occurrence
    yield "likelihood_vs_aes", curves.against_chance(rows, min_bin), draw.draw_likelihood
