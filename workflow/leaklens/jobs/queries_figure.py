from pathlib import Path

import polars as pl

from leaklens.analysis.observations import scores_by_prompt
from leaklens.analysis.queries import recovery_vs_queries
from leaklens.figures.queries import draw_queries
from leaklens.figures.style import Palette
from leaklens.plan.scoring import Run
from leaklens.storage.schemas import MODELS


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
