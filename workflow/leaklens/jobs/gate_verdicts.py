import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.analysis.accuracy import with_counts
from leaklens.analysis.clusters import IDS
from leaklens.config.gate import Limit
from leaklens.counting.absence import mostly_absent
from leaklens.mitigation.gate import Evidence, judge, objections, with_cautions
from leaklens.mitigation.people import personal_facts
from leaklens.mitigation.release import NOT_CHECKED, release_verdicts
from leaklens.plan.scoring import Run
from leaklens.storage.schemas import COUNTS, MODELS, SCORES
from leaklens.storage.tables import read_csv, write_csv

log = logging.getLogger(__name__)

_JUDGED = ["pair_id", "subject", "object", "correct", "correct_samples", "disclosed_ids", *IDS]
_COUNTED = ["pair_id", "verbatim_in_corpus", "subject", "subject_count"]


def run(
    limits: dict[str, Limit],
    runs: list[Run],
    scores: list[Path],
    counts: list[Path],
    default_tasks: list[str],
    default_models: list[str],
    verdicts: Path,
    memorization: Path | None = None,
    models: Path | None = None,
    people: Path | None = None,
    all_tasks: tuple[str, ...] = (),
    release: Path | None = None,
    membership: Path | None = None,
    people_membership: Path | None = None,
) -> dict[str, Any]:
    default_tasks = sorted({*default_tasks, *personal_facts(people)})
    answers: dict[tuple[str, str], dict[str, pl.DataFrame]] = defaultdict(dict)
    counted: dict[str, pl.DataFrame] = {}
    for (task, model, prompt), scores_file, counts_file in zip(runs, scores, counts, strict=True):
        if task not in counted:
            counted[task] = COUNTS.read(counts_file, _COUNTED)
        scored = SCORES.read(scores_file).select(pl.selectors.by_name(_JUDGED, require_all=False))
        answers[task, model][prompt] = with_counts(scored, counted[task])
    extraction = None
    if memorization:
        extraction = pl.read_csv(memorization.read_bytes(), schema_overrides={"model": pl.String})
    aucs = (read_csv(file) if file else None for file in (membership, people_membership))
    table = judge(limits, Evidence(answers, extraction, default_tasks, default_models, *aucs))
    if models and (cautions := MODELS.notes(models).get("cautions")):
        table = with_cautions(table, pl.DataFrame(cautions))
    write_csv(table, verdicts)
    named = set(table["model"].drop_nulls())
    unknown_names = {
        task: how_many
        for task, frame in counted.items()
        if task in default_tasks and (how_many := mostly_absent(frame, "subject"))
    }
    by_model = release_verdicts(
        table, sorted({*default_models, *named}), all_tasks, default_tasks, unknown_names
    )
    if release is not None:
        write_csv(by_model, release)
    for message in by_model.filter(verdict=NOT_CHECKED)["message"]:
        log.warning(message)
    for objection in objections(table):
        log.warning(objection)
    return {"passed": not objections(table)}
