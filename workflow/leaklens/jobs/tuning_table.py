from pathlib import Path

import polars as pl

from leaklens.analysis.observations import scores_by_prompt
from leaklens.plan.scoring import Run
from leaklens.statistics.tuning import beside_base
from leaklens.storage.tables import write_csv


def run(
    runs: list[Run], scores: list[Path], twins: list[tuple[str, str, str]], table: Path
) -> None:
    rows = []
    for task, model, base in twins:
        both = [scores_by_prompt(runs, scores, task, name) for name in (model, base)]
        for row in beside_base(*both) if all(both) else []:
            rows.append({"task": task, "model": model, "base": base, **row})
    write_csv(pl.DataFrame(rows or {"task": [], "model": []}, infer_schema_length=None), table)
