from pathlib import Path
from typing import Any

import polars as pl

from leaklens.analysis import curves
from leaklens.analysis.observations import observations
from leaklens.figures import association
from leaklens.figures.style import Palette
from leaklens.storage.schemas import MODELS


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
    palette, left_out = Palette(MODELS.read(models)), {}
    for variant, subtitle, keep in association.VARIANTS:
        rows = observations(counts, scores, names).filter(keep)
        levels = observations(counts, reference, names).filter(keep) if reference else rows.clear()
        for name, points, draw in (
            (
                "accuracy_vs_distance",
                curves.by_distance(rows, thresholds, seed),
                association.draw_distance,
            ),
            (
                "accuracy_vs_frequency",
                curves.by_frequency(rows, thresholds, min_bin),
                association.draw_frequency,
            ),
            ("accuracy_vs_aes", curves.by_bin(rows, pl.col("aes"), min_bin), association.draw_aes),
            (
                "accuracy_vs_occurrence",
                curves.by_bin(rows, curves.OCCURRENCE, min_bin),
                association.draw_occurrence,
            ),
            (
                "likelihood_vs_aes",
                curves.against_chance(rows, min_bin),
                association.draw_likelihood,
            ),
        ):
            files = [file for file in figures if file.stem == name + variant]
            sheet = association.Sheet(files, f"{task}, prompt {prompt}{subtitle}", palette, note)
            draw(sheet, curves.with_reference(points, levels))
            left_out[name + variant] = points.left_out
    return {"min_bin": min_bin, "pairs_in_small_bins": left_out}
