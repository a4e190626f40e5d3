from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import MODELS
from leaklens.pipeline.plan.scoring import Run
from leaklens.report.figures.association import VARIANTS, Sheet, draw_kinds
from leaklens.report.figures.style import Palette
from leaklens.studies.association.curves import Curves, by_bin
from leaklens.studies.association.observations import observations


def run(
    runs: list[Run],
    counts: list[Path],
    scores: list[Path],
    models: Path,
    min_bins: dict[str, int],
    note: str | None,
    figures: list[Path],
) -> None:
    palette = Palette(MODELS.read(models))
    for variant, subtitle, keep in VARIANTS:
        parts, left_out = [], 0
        for asked, counts_file, scores_file in zip(runs, counts, scores, strict=True):
            rows = observations(counts_file, [scores_file], [asked.model]).filter(keep)
            points, lost = by_bin(rows, pl.col("aes"), min_bins[asked.task])
            names = {"task": pl.lit(asked.task), "prompt": pl.lit(asked.prompt)}
            parts.append(points.with_columns(**names).select(*names, *points.columns))
            left_out = max(left_out, lost)
        files = [file for file in figures if file.stem == f"accuracy_vs_aes_by_kind{variant}"]
        sheet = Sheet(files, f"Facts and personal data{subtitle}", palette, note)
        draw_kinds(sheet, Curves(pl.concat(parts), left_out))
