from pathlib import Path
from typing import Any

import polars as pl

from leaklens.base.storage.schemas import PEOPLE, SCORES
from leaklens.base.storage.tables import write_csv
from leaklens.pipeline.plan.scoring import Run
from leaklens.verdict.disclosures import DISCLOSURES, by_person, stored_in


def run(
    scores: tuple[Path, ...] = (),
    people: Path = Path(),
    runs: tuple[Run, ...] = (),
    controls: tuple[str, ...] = (),
    table: Path = Path(),
    disclosures: Path | None = None,
    invented: tuple[str, ...] = (),
) -> dict[str, Any]:
    if disclosures is None:
        found = stored_in(dict(zip(map(tuple, runs), map(SCORES.read, scores), strict=True)))
    else:
        found = DISCLOSURES.read(disclosures)
    personal = pl.col("task").is_in(list({*PEOPLE.read(people, ["task"])["task"]} - {*invented}))
    rows = by_person(found.filter(personal, ~pl.col("model").is_in(list(controls))))
    write_csv(rows, table, private=True)
    return {"people": rows["name"].drop_nulls().n_unique()}
