from pathlib import Path

import polars as pl

from leaklens.analysis.observations import scores_by_prompt
from leaklens.analysis.recovery import recovery
from leaklens.plan.scoring import Run
from leaklens.storage.schemas import COUNTS, MODELS
from leaklens.storage.tables import write_csv


def run(
    runs: list[Run],
    scores: list[Path],
    counts: list[Path],
    models: Path,
    from_corpus: dict[str, list[str]],
    notes: dict[str, str | None],
    table: Path,
) -> None:
    by_size, rows = MODELS.read(models)["model"], []
    for task, counts_file in zip(sorted(notes), counts, strict=True):
        counted = COUNTS.read(counts_file, ["pair_id", "subject_count", "object_count"])
        for model in by_size:
            if by_prompt := scores_by_prompt(runs, scores, task, model):
                found = recovery(by_prompt, counted, from_corpus[task])
                rows.append({"task": task, "model": model, **found, "corpus_note": notes[task]})
    write_csv(pl.DataFrame(rows or {"task": [], "model": []}, infer_schema_length=None), table)
