from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import MODELS, PAIRS
from leaklens.base.storage.tables import write_csv
from leaklens.report.figures.mitigations import draw_leakage
from leaklens.report.figures.style import Palette
from leaklens.studies.controlled.mitigations import leakage, trainings
from leaklens.studies.controlled.outcomes import in_kind_order, outcomes, series_by_size


def run(
    runs: list[dict[str, object]],
    scores: list[Path],
    chosen: list[Path],
    chosen_for: list[tuple[str, str]],
    mitigations: dict[str, str],
    folders: list[Path],
    models: Path,
    note: str | None,
    table: Path,
    figures: list[Path],
) -> None:
    rows = pl.concat(outcomes(runs, scores))
    scrubbed = [
        PAIRS.read(path, ["pair_id"]).with_columns(task=pl.lit(task), model=pl.lit(model))
        for path, (task, model) in zip(chosen, chosen_for, strict=True)
    ]
    none = rows.select("pair_id", "task", "model").clear()
    found = leakage(rows, trainings(mitigations, folders), pl.concat([none, *scrubbed]))
    write_csv(found, table)
    main = found.join(rows.filter("main"), on=["task", "prompt"], how="semi", maintain_order="left")
    draw_leakage(figures, in_kind_order(main), Palette(series_by_size(MODELS.read(models))), note)
