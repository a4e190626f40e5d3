"""The ranked list of pairs at risk, and the output filter's effect."""

from pathlib import Path

from leaklens.pipeline.plan.counting import COUNTS
from leaklens.pipeline.plan.figures import figure_files
from leaklens.pipeline.plan.filters import filter_inputs
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.masking import mask_key_inputs, people_inputs
from leaklens.pipeline.plan.models import MODELS
from leaklens.pipeline.plan.scoring import Run, attack_of, scores_file, written_runs
from leaklens.pipeline.plan.statistics import association_runs, ordinary_models
from leaklens.pipeline.plan.study import Study

RISK = "tables/risk.csv"
CALIBRATION = "tables/risk_calibration.csv"
RELIABILITY = "figures/risk_reliability"
FILTER_EFFECT = "tables/output_filter.csv"
FILTER_FORMS = "tables/output_filter_forms.csv"


def risk(study: Study) -> Job:
    config, audits = study.config, _audits(study)
    return Job(
        inputs={
            "counts": [study.file(COUNTS, task=task) for task in config.real_tasks()],
            "scores": [scores_file(study, run) for run in audits],
            **({"models": study.file(MODELS)} if audits else {}),
            **mask_key_inputs(study),
            **people_inputs(study),
        },
        settings={
            "kinds": {name: task.kind_key for name, task in config.real_tasks().items()},
            "runs": audits,
            "calibrate_on": config.risk.calibrate_on,
            "top": config.risk.top,
            "seed": config.seed,
            "note": study.config.note_for(run.task for run in audits),
        },
        personal=_has_personal_task(study),
    )


def output_filter(study: Study) -> Job:
    asked = written_runs(study)
    return Job(
        inputs={"scores": [scores_file(study, run) for run in asked]},
        settings={
            "runs": asked,
            "scoring": {
                name: (task.grammar_key, task.match, task.case_sensitive, task.spellings)
                for name, task in study.config.tasks.items()
            },
        },
        personal=True,
    )


def risk_files(study: Study) -> list[Path]:
    if not study.config.real_tasks():
        return []
    return [study.file(RISK), study.file(CALIBRATION), *figure_files(study, RELIABILITY)]


def published(study: Study) -> list[Path]:
    files = risk_files(study)
    files += [
        file for model in study.config.models for file in filter_inputs(study, model).values()
    ]
    if any(study.config.tasks[run.task].personal for run in written_runs(study)):
        files += [study.file(FILTER_EFFECT), study.file(FILTER_FORMS)]
    return files


def _audits(study: Study) -> list[Run]:
    """The runs that may calibrate a task. Which model is the largest shows only once it is fetched."""
    chosen = study.config.risk.model
    models = [chosen] if chosen else ordinary_models(study)
    return [
        run
        for run in association_runs(study)
        if run.model in models and attack_of(study, run).writes_text
    ]


def _has_personal_task(study: Study) -> bool:
    return any(task.personal for task in study.config.tasks.values())
