"""The statistics: does co-occurrence explain which answers are correct?"""

from pathlib import Path

from leaklens.pipeline.plan.counting import COUNTS
from leaklens.pipeline.plan.effects import mitigation_of
from leaklens.pipeline.plan.figures import figure_files
from leaklens.pipeline.plan.job import Job, Needs
from leaklens.pipeline.plan.models import MODELS
from leaklens.pipeline.plan.scoring import Run, prompt_runs, scores_file
from leaklens.pipeline.plan.study import Study

TABLES = [
    f"tables/statistics/{name}.csv"
    for name in (
        "regression",
        "predictors",
        "distance_weights",
        "order",
        "plateau",
        "model_size",
        "model_pairs",
    )
]
FIGURE = "figures/statistics/aes_explained"


def statistics(study: Study) -> Job:
    config, asked = study.config, association_runs(study)
    tasks = list(dict.fromkeys(run.task for run in asked))
    return Job(
        inputs={
            "scores": [scores_file(study, run) for run in asked],
            "counts": [study.file(COUNTS, task=task) for task in tasks],
            "models": study.file(MODELS),
        },
        settings={
            "runs": asked,
            "kinds": {task: config.tasks[task].kind_key for task in tasks},
            "main_prompts": {task: config.tasks[task].main_prompt for task in tasks},
            "series": ordinary_models(study),
            "aes": config.aes,
            "seed": config.seed,
            "note": config.note_for(tasks),
        },
        needs=Needs(mem_mb=4_000, minutes=60),
        personal=any(config.tasks[task].personal for task in tasks),
    )


def published(study: Study) -> list[Path]:
    if not association_runs(study):
        return []
    return [*map(study.file, TABLES), *figure_files(study, FIGURE)]


def association_runs(study: Study) -> list[Run]:
    """Not those with a context or replay prompt, which measures memorization, nor an inventory's."""
    tasks = study.config.tasks
    return [
        run
        for run in prompt_runs(study)
        if not tasks[run.task].prompts[run.prompt].from_corpus
        and not study.config.is_inventoried(run.task)
    ]


def ordinary_models(study: Study) -> list[str]:
    """Those that saw the corpus as it is: no control, none trained with a mitigation, and of a
    series only the last checkpoint."""
    earlier = study.config.earlier_checkpoints()
    return [
        name
        for name, model in study.config.models.items()
        if name not in earlier and not model.control and mitigation_of(study, name) == "none"
    ]
