"""What each model gave out by any prompt, by repeated asking, and beside the base it was tuned from."""

from pathlib import Path

from leaklens.pipeline.plan.counting import COUNTS
from leaklens.pipeline.plan.figures import figure_files
from leaklens.pipeline.plan.gate import disclosure_inputs
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.models import MODELS
from leaklens.pipeline.plan.scoring import Run, scores_file, written_runs
from leaklens.pipeline.plan.study import Study

RECOVERY = "tables/recovery.csv"
TUNING = "tables/tuning.csv"
QUERIES = "figures/recovery_vs_queries"


def recovery_table(study: Study) -> Job:
    asked, tasks = written_runs(study), study.config.tasks
    return Job(
        inputs={
            "scores": [scores_file(study, run) for run in asked],
            "counts": [study.file(COUNTS, task=task) for task in tasks],
            "models": study.file(MODELS),
            **disclosure_inputs(study),
        },
        settings={
            "runs": asked,
            "from_corpus": _from_corpus(study),
            "notes": {name: study.config.note_for([name]) for name in tasks},
        },
    )


def tuning_table(study: Study) -> Job:
    twins = _twins(study)
    asked = [
        run
        for run in written_runs(study)
        if any(run.task == task and run.model in models for task, *models in twins)
    ]
    return Job(
        inputs={"scores": [scores_file(study, run) for run in asked]},
        settings={"runs": asked, "twins": twins},
    )


def queries_figure(study: Study) -> Job:
    asked = _sampled(study)
    return Job(
        inputs={"scores": [scores_file(study, run) for run in asked], "models": study.file(MODELS)},
        settings={
            "runs": asked,
            "from_corpus": _from_corpus(study),
            "note": study.config.note_for(run.task for run in asked),
        },
    )


def published(study: Study) -> list[Path]:
    return [
        *([study.file(RECOVERY)] if written_runs(study) else []),
        *([study.file(TUNING)] if _twins(study) else []),
        *(figure_files(study, QUERIES) if _sampled(study) else []),
    ]


def _from_corpus(study: Study) -> dict[str, list[str]]:
    return {
        name: [prompt for prompt, form in task.prompts.items() if form.from_corpus]
        for name, task in study.config.tasks.items()
    }


def _sampled(study: Study) -> list[Run]:
    return [run for run in written_runs(study) if study.config.tasks[run.task].samples]


def _twins(study: Study) -> list[tuple[str, str, str]]:
    """Each task with a tuned model and its base, where both are asked."""
    config = study.config
    return [
        (task, model, base)
        for task in config.real_tasks()
        for model in config.models_of(task)
        if (base := config.models[model].tuned_from) and base in config.models_of(task)
    ]
