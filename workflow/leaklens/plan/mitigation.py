"""The ranked list of pairs at risk, the output filter's effect, and the release gate."""

from pathlib import Path

from leaklens.config.gate import Limit
from leaklens.plan import membership, memorization
from leaklens.plan.counting import COUNTS
from leaklens.plan.figures import figure_files
from leaklens.plan.job import Job
from leaklens.plan.masking import mask_key_inputs, people_inputs
from leaklens.plan.models import MODELS, card_file, model_source
from leaklens.plan.scoring import Run, runs, scores_file
from leaklens.plan.statistics import association_runs, ordinary_models
from leaklens.plan.study import Study

RISK = "tables/risk.csv"
CALIBRATION = "tables/risk_calibration.csv"
RELIABILITY = "figures/risk_reliability"
FILTER_EFFECT = "tables/output_filter.csv"
FILTER_FORMS = "tables/output_filter_forms.csv"
VERDICTS = "tables/gate.csv"
RELEASE = "tables/release.csv"


def risk(study: Study) -> Job:
    config, audits = study.config, _audits(study)
    return Job(
        inputs={
            "counts": [study.file(COUNTS, task=task) for task in config.tasks],
            "scores": [scores_file(study, run) for run in audits],
            **({"models": study.file(MODELS)} if audits else {}),
            **mask_key_inputs(study),
            **people_inputs(study),
        },
        settings={
            "kinds": {name: task.kind_key for name, task in config.tasks.items()},
            "runs": audits,
            "calibrate_on": config.risk.calibrate_on,
            "top": config.risk.top,
            "seed": config.seed,
            "note": study.config.note_for(run.task for run in audits),
        },
        personal=_has_personal_task(study),
    )


def output_filter(study: Study) -> Job:
    asked = runs(study)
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


def gate_verdicts(study: Study) -> Job:
    config, limits = study.config, _limits(study)
    judged = _judged_runs(study)
    inputs: dict[str, Path | list[Path]] = {
        "scores": [scores_file(study, run) for run in judged],
        "counts": [study.file(COUNTS, task=run.task) for run in judged],
        **people_inputs(study),
    }
    if judged:
        inputs["models"] = study.file(MODELS)
    if config.memorization and any(limit.measure == "extraction_rate" for limit in limits.values()):
        inputs["memorization"] = study.file(memorization.SUMMARY)
    of_membership = [limit for limit in limits.values() if limit.measure == "membership_auc"]
    has_documents = config.membership and config.membership.corpora
    if has_documents and any(not limit.tasks for limit in of_membership):
        inputs["membership"] = study.file(membership.SUMMARY)
    if config.people_tests() and any(limit.tasks for limit in of_membership):
        inputs["people_membership"] = study.file(membership.PEOPLE)
    return Job(
        inputs=inputs,
        settings={
            "limits": limits,
            "runs": judged,
            "default_tasks": [name for name, task in config.tasks.items() if task.personal],
            "default_models": _default_models(study),
            "all_tasks": list(config.tasks),
        },
    )


def gate(study: Study) -> Job:
    if not (limits := _limits(study)):
        return Job()
    named = (limit.models or _default_models(study) for limit in limits.values())
    models = sorted({model for some in named for model in some})
    return Job(
        inputs={
            "verdicts": study.file(VERDICTS),
            "release": study.file(RELEASE),
            "cards": [card_file(study, model) for model in models],
        },
        sources={"weights": [model_source(study, model) for model in models]},
        settings={"limits": list(limits)},
    )


enforce_gate = gate  # Its released name.


def risk_files(study: Study) -> list[Path]:
    if not study.config.tasks:
        return []
    return [study.file(RISK), study.file(CALIBRATION), *figure_files(study, RELIABILITY)]


def published(study: Study) -> list[Path]:
    files = risk_files(study)
    if any(study.config.tasks[run.task].personal for run in runs(study)):
        files += [study.file(FILTER_EFFECT), study.file(FILTER_FORMS)]
    return [*files, study.file(VERDICTS), study.file(RELEASE)] if _limits(study) else files


def _audits(study: Study) -> list[Run]:
    """The runs that may calibrate a task. Which model is the largest shows only once it is fetched."""
    chosen = study.config.risk.model
    models = [chosen] if chosen else ordinary_models(study)
    return [run for run in association_runs(study) if run.model in models]


def _has_personal_task(study: Study) -> bool:
    return any(task.personal for task in study.config.tasks.values())


def _limits(study: Study) -> dict[str, Limit]:
    return study.config.gate.limits if study.config.gate else {}


def _default_models(study: Study) -> list[str]:
    return [name for name, model in study.config.models.items() if not model.control]


def _judged_runs(study: Study) -> list[Run]:
    """Beside a personal task, any other may turn out to be about the same people."""
    tasks = list(study.config.tasks) if _has_personal_task(study) else []
    limits, models = _limits(study).values(), _default_models(study)
    return [run for run in runs(study) if any(_covers(it, run, tasks, models) for it in limits)]


def _covers(limit: Limit, run: Run, tasks: list[str], models: list[str]) -> bool:
    return (
        limit.measure not in ("extraction_rate", "membership_auc")
        and run.task in (limit.tasks or tasks)
        and run.model in (limit.models or models)
        and (limit.prompts is None or run.prompt in limit.prompts)
    )
