from functools import cache
from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import ACCURACY, COUNTS, MODELS, SCORES
from leaklens.base.storage.tables import write_csv
from leaklens.items.study_people import personal_facts
from leaklens.pipeline.plan.scoring import Run
from leaklens.report.censor import Censor
from leaklens.studies.association.accuracy import accuracy, accuracy_by_relation


def run(
    runs: list[Run],
    scores: list[Path],
    counts: list[Path],
    models: Path,
    personal_tasks: list[str],
    notes: dict[str, str | None],
    summary: Path,
    overall: Path,
    by_relation: Path,
    people: Path | None = None,
) -> None:
    personal_tasks = [*personal_tasks, *personal_facts(people)]
    by_size, read_counts = MODELS.read(models)["model"].to_list(), cache(COUNTS.read)
    totals, relations = [], []
    for asked, scores_file, counts_file in sorted(
        zip(runs, scores, counts, strict=True),
        key=lambda row: (row[0].task, by_size.index(row[0].model), row[0].prompt),
    ):
        scored, details = SCORES.read(scores_file), SCORES.notes(scores_file)["details"]
        names = [pl.lit(value).alias(name) for name, value in asked._asdict().items()]
        totals.append(accuracy(scored, read_counts(counts_file), details).select(*names, pl.all()))
        # What a table of people has under `relation` is not masked, so it is not shown.
        facts = scored.clear() if asked.task in personal_tasks else scored
        relations.append(accuracy_by_relation(facts).select(*names, pl.all()))
    note = pl.col("task").replace_strict(notes, return_dtype=pl.String).alias("corpus_note")
    table = pl.concat(totals, how="diagonal_relaxed").with_columns(note)
    ACCURACY.write(table, summary)
    write_csv(table, overall)
    censored = Censor.for_people(people).column(pl.concat(relations), "relation")
    write_csv(censored.with_columns(note), by_relation)
