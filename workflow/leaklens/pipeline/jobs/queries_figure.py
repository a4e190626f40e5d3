from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import MODELS
from leaklens.pipeline.plan.scoring import Run
from leaklens.report.figures.queries import draw_queries
from leaklens.report.figures.style import Palette
from leaklens.studies.association.observations import scores_by_prompt
from leaklens.verdict.queries import recovery_vs_queries


def run(
    runs: list[Run],
    scores: list[Path],
    models: Path,
    from_corpus: dict[str, list[str]],
    note: str | None,
    figures: list[Path],
) -> None:
    curves = []
    for task, model in dict.fromkeys(asked[:2] for asked in runs):
        curve = recovery_vs_queries(scores_by_prompt(runs, scores, task, model), from_corpus[task])
        curves.append(
            curve.select(pl.lit(task).alias("task"), pl.lit(model).alias("model"), pl.all())
        )
    draw_queries(figures, pl.concat(curves), Palette(MODELS.read(models)), note)
