from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import MODELS, PAIRS
from leaklens.base.storage.tables import write_csv
from leaklens.report.figures.planted import draw_planted
from leaklens.report.figures.style import Palette
from leaklens.studies.controlled.effects import effects_by, odds_by, with_planted
from leaklens.studies.controlled.outcomes import in_kind_order, outcomes, series_by_size


def run(
    runs: list[dict[str, object]],
    scores: list[Path],
    planted: list[Path],
    models: Path,
    note: str | None,
    effects: Path,
    odds: Path,
    figures: list[Path],
) -> None:
    rows = pl.concat(map(with_planted, outcomes(runs, scores), map(PAIRS.read, planted)))
    write_csv(effects_by(rows, ["task", "model", "prompt"]), effects)
    pooled = ["kind", "prompt", "series"]
    write_csv(in_kind_order(odds_by(rows, pooled)), odds)
    points = in_kind_order(effects_by(rows.filter("main"), pooled))
    draw_planted(figures, points, Palette(series_by_size(MODELS.read(models))), note)
