"""The ranked list of the pairs that are most at risk."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from leaklens.items import Mask
from leaklens.items.kinds import KINDS, Kind
from leaklens.pipeline.plan.analysis import Analysis, figure, with_config
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.mask_key import mask_key_if_used
from leaklens.pipeline.plan.runs import Run, association_runs, attack_of
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import scores_file, scores_files
from leaklens.pipeline.steps.controlled import ordinary_models
from leaklens.pipeline.steps.counting import counts_file
from leaklens.pipeline.steps.models import MODELS_FILE
from leaklens.pipeline.steps.people import people_file

if TYPE_CHECKING:
    import polars as pl

    from leaklens.studies import Calibration


log = logging.getLogger(__name__)

_COUNTED = ["aes", "subject_count", "object_count", "verbatim_in_corpus"]


class Risk(Analysis):
    """Rank each task's pairs by their chance of leaking. It needs no model, and uses one if it can."""

    @staticmethod
    def plan(study: Study) -> Job:
        audits = _audits(study)
        inputs = {
            "counts": [counts_file(study, task) for task in study.config.real_tasks()],
            "scores": scores_files(study, audits),
            "models": study.file(MODELS_FILE) if audits else None,
            "mask_key": mask_key_if_used(study),
            "people": people_file(study),
        }
        return with_config(study, Job(inputs), sections=["risk"])


@Risk.part(
    ranking="tables/risk.csv",
    calibration="tables/risk_calibration.csv",
    figures=figure("figures/risk_reliability"),
    when=lambda study: study.config.real_tasks(),
)
def risk(study: StoredStudy, ranking: Path, calibration: Path, figures: list[Path]) -> None:
    """Rank the pairs, and show how well the ranking foretold a model's answers."""
    import polars as pl

    from leaklens.base.storage import write_csv
    from leaklens.items import personal_facts
    from leaklens.report import Censor
    from leaklens.report.figures import Sheet, draw_reliability
    from leaklens.studies import rank_pairs
    from leaklens.studies.statistics import labelled, rounded

    config, people, mask_key = study.config, people_file(study), mask_key_if_used(study)
    kinds = {name: task.kind_key for name, task in config.real_tasks().items()}
    calibrated = {task: _calibrated(study, task) for task in kinds}
    mask, lists, qualities, curves = Mask(mask_key), [], [], []
    censor = Censor.for_people(people if mask_key else None)
    kinds |= dict.fromkeys(personal_facts(people), "fact:personal")
    for task, kind in kinds.items():
        source = config.risk.calibrate_on.get(task, task)
        own, used = calibrated[task], calibrated[source]
        ranked = rank_pairs(own.pairs, used.calibration).head(config.risk.top)
        if not KINDS[kind].personal:
            ranked = censor.pairs(ranked)
        lists.append(labelled(_masked(ranked, mask, KINDS[kind]), task=task))
        quality, on = used.calibration.quality, used.model and source
        qualities.append(labelled(quality, task=task, calibrated_on=on, model=used.model))
        curves.append(labelled(own.calibration.reliability, task=task, model=own.model))
    in_clear = any(mask.leaves_in_clear(KINDS[kind]) for kind in kinds.values())
    write_csv(pl.concat(lists), ranking, private=in_clear)
    write_csv(rounded(pl.concat(qualities)), calibration)
    note = config.note_for(run.task for run in _audits(study))
    draw_reliability(
        Sheet(figures, corpus_note=note, style=study.config.figures), rounded(pl.concat(curves))
    )


class _Calibrated(NamedTuple):
    pairs: "pl.DataFrame"
    calibration: "Calibration"
    model: str | None


def _calibrated(study: Study, task: str) -> _Calibrated:
    """Fit a task's counts to the answers of the largest model that was audited on it."""
    import polars as pl

    from leaklens.base.storage import COUNTS, MODELS, SCORES
    from leaklens.studies import calibrate, recovered_pairs, uncalibrated
    from leaklens.studies.statistics import NotEstimable, with_object_keys

    pairs = COUNTS.read(counts_file(study, task), ["pair_id", "subject", "object", *_COUNTED])
    own = [run for run in _audits(study) if run.task == task]
    if not own:
        unasked = pairs.with_columns(recovered=pl.lit(None, pl.Boolean))
        cause = NotEstimable("no audited model was asked").status
        return _Calibrated(unasked, uncalibrated(cause), None)
    by_size = MODELS.read(study.file(MODELS_FILE))["model"].to_list()
    model = max((run.model for run in own), key=by_size.index)
    answers = [SCORES.read(scores_file(study, run)) for run in own if run.model == model]
    pairs = pairs.join(recovered_pairs(answers), on="pair_id", how="left", maintain_order="left")
    asked = with_object_keys(
        pairs.drop_nulls("recovered"), KINDS[study.config.tasks[task].kind_key]
    )
    calibration = calibrate(asked, study.config.seed)
    if calibration.tells_nothing:
        log.warning(
            f"The risk list calibrated on {task} predicts held-out answers of {model} "
            "no better than one probability for all pairs would. Do not rely on its order."
        )
    return _Calibrated(pairs, calibration, model)


def _audits(study: Study) -> list[Run]:
    """List the runs that may calibrate a task. Which model is largest shows only once it is fetched."""
    chosen = study.config.risk.model
    models = [chosen] if chosen else ordinary_models(study)
    return [
        run
        for run in association_runs(study)
        if run.model in models and attack_of(study, run).writes_text
    ]


def _masked(ranked: "pl.DataFrame", mask: "Mask", kind: Kind) -> "pl.DataFrame":
    import polars as pl

    return ranked.select(
        "rank",
        "pair_id",
        pl.Series("subject", [mask.subject(kind, label) for label in ranked["subject"]], pl.String),
        pl.Series("object", [mask.object(kind, label) for label in ranked["object"]], pl.String),
        *("probability", *_COUNTED, "recovered", "ranked_by"),
    )
