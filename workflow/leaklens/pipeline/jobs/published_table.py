from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import ACCURACY, MODELS
from leaklens.base.storage.tables import write_csv
from leaklens.studies.association.paper_tables import beside_published


def run(
    summary: Path,
    models: Path,
    published: Path,
    paper_prompts: dict[str, dict[str, tuple[str, str]]],
    table: Path,
) -> None:
    theirs = pl.read_csv(published.read_bytes(), infer_schema_length=None)
    write_csv(
        beside_published(ACCURACY.read(summary), MODELS.read(models), theirs, paper_prompts), table
    )
