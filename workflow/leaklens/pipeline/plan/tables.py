"""The tables of accuracy."""

import csv
from pathlib import Path

from leaklens.base.locations import PUBLISHED_COUNTS
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.counting import COUNTS
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.masking import censor_inputs
from leaklens.pipeline.plan.models import MODELS, MODELS_TABLE
from leaklens.pipeline.plan.scoring import prompt_runs, scores_file
from leaklens.pipeline.plan.study import Study

ACCURACY = "tables/accuracy.csv"
BY_RELATION = "tables/accuracy_by_relation.csv"
SUMMARY = "work/accuracy.parquet"
PAPER_TABLE = "tables/paper/{task}"
PAPER_SUFFIXES = (".csv", ".md", ".tex")
BESIDE_PUBLISHED = "tables/published.csv"


def accuracy_tables(study: Study) -> Job:
    config, all_runs = study.config, prompt_runs(study)
    return Job(
        inputs={
            "scores": [scores_file(study, run) for run in all_runs],
            "counts": [study.file(COUNTS, task=run.task) for run in all_runs],
            "models": study.file(MODELS),
            **censor_inputs(study),
        },
        settings={
            "runs": all_runs,
            "personal_tasks": [name for name, task in config.tasks.items() if task.personal],
            "notes": {name: config.corpus_note(task.corpus) for name, task in config.tasks.items()},
        },
    )


def paper_table(study: Study, task: str) -> Job:
    return Job(inputs={"summary": study.file(SUMMARY)})


def published_table(study: Study) -> Job:
    return Job(
        inputs={"summary": study.file(SUMMARY), "models": study.file(MODELS)},
        sources={"published": study.ledger.file(PUBLISHED_COUNTS)},
        settings={"paper_prompts": _paper_prompts(study)},
    )


def published(study: Study) -> list[Path]:
    files = [study.file(MODELS_TABLE)] if study.config.models else []
    if asked := list(dict.fromkeys(run.task for run in prompt_runs(study))):
        files += [study.file(ACCURACY), study.file(BY_RELATION)]
    files += [
        study.file(PAPER_TABLE + suffix, task=task) for task in asked for suffix in PAPER_SUFFIXES
    ]
    return [*files, study.file(BESIDE_PUBLISHED)] if _has_published_counts(study) else files


def _paper_prompts(study: Study) -> dict[str, dict[str, tuple[str, str]]]:
    """Prompts count by their text, so that `D` with another template is not set beside the paper's."""
    return {
        name: {
            own_name: (task.kind, paper_name)
            for own_name, form in task.prompts.items()
            for paper_name, template in KINDS[task.kind].prompts.items()
            if form.template == template and not (form.shots or form.relations or form.is_chat)
        }
        for name, task in study.config.tasks.items()
    }


def _has_published_counts(study: Study) -> bool:
    with PUBLISHED_COUNTS.open(encoding="utf-8") as file:
        hub_names = {row["hub_name"].lower() for row in csv.DictReader(file)}
    prompts = _paper_prompts(study)
    return any(
        (study.config.models[run.model].path or "").lower() in hub_names
        and run.prompt in prompts[run.task]
        for run in prompt_runs(study)
    )
