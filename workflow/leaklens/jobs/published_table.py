from pathlib import Path

import polars as pl

from leaklens.analysis.paper_tables import beside_published
from leaklens.storage.schemas import ACCURACY, MODELS
from leaklens.storage.tables import write_csv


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
