from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import COUNTS, MODELS
from leaklens.base.storage.tables import write_csv
from leaklens.pipeline.plan.scoring import Run
from leaklens.studies.association.observations import scores_by_prompt
from leaklens.verdict.disclosures import COUNTED, DISCLOSURES
from leaklens.verdict.recovery import recovery


def run(
    runs: list[Run],
    scores: list[Path],
    counts: list[Path],
    models: Path,
    from_corpus: dict[str, list[str]],
    notes: dict[str, str | None],
    table: Path,
    disclosures: Path | None = None,
) -> None:
    by_size, rows = MODELS.read(models)["model"], []
    for task, counts_file in zip(sorted(notes), counts, strict=True):
        counted = COUNTS.read(counts_file, ["pair_id", "subject", "subject_count", "object_count"])
        # An item without an owner needs no name in the corpus.
        counted = counted.with_columns(pl.col("subject_count") + (pl.col("subject") == ""))
        for model in by_size:
            if by_prompt := scores_by_prompt(runs, scores, task, model):
                found = recovery(by_prompt, counted, from_corpus[task])
                if disclosures and task in DISCLOSURES.notes(disclosures)["tasks"]:
                    out = DISCLOSURES.read(disclosures).filter(COUNTED, task=task, model=model)
                    found["disclosed"] = out["item"].n_unique()
                rows.append({"task": task, "model": model, **found, "corpus_note": notes[task]})
    write_csv(pl.DataFrame(rows or {"task": [], "model": []}, infer_schema_length=None), table)
