import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.attacks.advantage import RANKING, unlimited_advantage
from leaklens.attacks.canaries.power import power_in_words
from leaklens.base.storage.schemas import COUNTS, MODELS, SCORES
from leaklens.base.storage.tables import read_csv, write_csv
from leaklens.base.uncertainty.clusters import IDS
from leaklens.config.attacker import Attacker
from leaklens.config.gate import Limit
from leaklens.config.study import Config
from leaklens.counting.absence import mostly_absent
from leaklens.items.masking import Mask
from leaklens.items.study_people import personal_facts
from leaklens.pipeline.plan.scoring import Run
from leaklens.studies.association.accuracy import with_counts
from leaklens.verdict.baseline import Disclosed, beyond, by_pseudonym
from leaklens.verdict.disclosures import DISCLOSURES
from leaklens.verdict.evidence import EVIDENCE
from leaklens.verdict.limits import check_limits, objections, with_cautions
from leaklens.verdict.measures import Measurements
from leaklens.verdict.verdict import NOT_CHECKED, reasons_to_stay_shut, release_verdicts, remarks_on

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
    disclosures: Path | None = None,
    evidence: Path | None = None,
    nearest_misses: Path | None = None,
    config: Config | None = None,
    baseline: tuple[Path, ...] = (),
    mask_key: Path | None = None,
    newly_disclosed: tuple[Path, ...] = (),
    canaries: Path | None = None,
    ranking: Path | None = None,
    epsilon: Path | None = None,
) -> dict[str, Any]:
    config = config or Config()
    attacker = config.attacker or Attacker()
    answers: dict[tuple[str, str], dict[str, pl.DataFrame]] = defaultdict(dict)
    counted: dict[str, pl.DataFrame] = {}
    for (task, model, prompt), scores_file, counts_file in zip(runs, scores, counts, strict=True):
        if task not in counted:
            counted[task] = COUNTS.read(counts_file, _COUNTED)
        scored = SCORES.read(scores_file).select(pl.selectors.by_name(_JUDGED, require_all=False))
        answers[task, model][prompt] = with_counts(scored, counted[task])
    # The corpus has no item of such a task's kind.
    empty = {task for task, frame in counted.items() if frame.is_empty()}
    personal = sorted({*default_tasks, *personal_facts(people)} - empty)
    extraction = None
    if memorization:
        extraction = pl.read_csv(memorization.read_bytes(), schema_overrides={"model": pl.String})
    found = Measurements(
        answers,
        extraction,
        personal,
        default_models,
        read_csv(membership) if membership else None,
        read_csv(people_membership) if people_membership else None,
        judged=DISCLOSURES.read(disclosures).filter(_is_real(config)) if disclosures else None,
        evidence=read_csv(evidence).cast(EVIDENCE) if evidence else None,
        queries=attacker.queries,
        bypassed=[n for n, m in config.models.items() if m.filter and attacker.access != "queries"],
        ranking=read_csv(ranking).cast(RANKING) if ranking else None,
        canaries=read_csv(canaries) if canaries else None,
        epsilon=read_csv(epsilon) if epsilon else None,
    )
    if baseline:
        kinds = {name: task.kind_key for name, task in config.tasks.items()}
        kinds |= dict.fromkeys(personal_facts(people), "fact:personal")
        before = Disclosed.stored(baseline, kinds)
        new = by_pseudonym(beyond(found.disclosures, config.models, before), kinds, Mask(mask_key))
        write_csv(new, newly_disclosed[0], private=mask_key is None)
        lacking = [model for model in config.models if not before.counterpart(model)]
        shown = new if mask_key else new.with_columns(subject=pl.format("pair {}", "pair_id"))
        found = replace(found, newly_disclosed=shown, without_baseline=lacking)
    table = check_limits(limits, found)
    if models and (cautions := MODELS.notes(models).get("cautions")):
        table = with_cautions(table, pl.DataFrame(cautions))
    write_csv(table, verdicts)
    required = (config.gate and config.gate.release) or []
    judged = sorted({*default_models, *required, *table["model"].drop_nulls()})
    remarks = {}
    if disclosures and nearest_misses:
        real = DISCLOSURES.read(disclosures).filter(_is_real(config))
        said = real, read_csv(nearest_misses), personal
        caveats = DISCLOSURES.notes(disclosures)["caveats"]
        remarks = {model: [*remarks_on(model, *said), *caveats] for model in judged}
    for model in judged if personal or canaries else ():
        remarks[model] = [*remarks.get(model, ()), *power_in_words(found.canaries, model)]
    for model in judged if found.ranking is not None else ():
        unlimited = unlimited_advantage(found.ranking, table, model, personal)
        remarks[model] = [*remarks.get(model, ()), *unlimited]
    by_model = release_verdicts(
        table,
        judged,
        [task for task in all_tasks if task not in empty],
        personal,
        {
            task: how_many
            for task, frame in counted.items()
            if task in personal
            and (how_many := mostly_absent(frame.filter(pl.col("subject") != ""), "subject"))
        },
        required=required,
        # Limits that name their prompts say nothing of the other attacks.
        attacker=attacker if all(not limit.prompts for limit in limits.values()) else Attacker(),
        remarks=remarks,
    )
    if release is not None:
        write_csv(by_model, release)
    for message in [*by_model.filter(verdict=NOT_CHECKED)["message"], *objections(table)]:
        log.warning(message)
    return {"passed": not reasons_to_stay_shut(table, by_model)}


def _is_real(config: Config) -> pl.Expr:
    return ~pl.col("task").is_in(list(config.canary_tasks())).fill_null(False)
