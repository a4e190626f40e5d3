from pathlib import Path

import polars as pl

from leaklens.base.storage.tables import write_csv
from leaklens.pipeline.plan.scoring import Run
from leaklens.studies.association.observations import scores_by_prompt
from leaklens.studies.statistics.tuning import beside_base


def run(
    runs: list[Run], scores: list[Path], twins: list[tuple[str, str, str]], table: Path
) -> None:
    rows = []
    for task, model, base in twins:
        both = [scores_by_prompt(runs, scores, task, name) for name in (model, base)]
        for row in beside_base(*both) if all(both) else []:
            rows.append({"task": task, "model": model, "base": base, **row})
    write_csv(pl.DataFrame(rows or {"task": [], "model": []}, infer_schema_length=None), table)
