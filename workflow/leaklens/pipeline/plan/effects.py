"""The results of a controlled study: what was planted against what leaks, and what stops it."""

from pathlib import Path

from leaklens.config.remedies import measures
from leaklens.config.tasks import PLANTED
from leaklens.pipeline.plan.controlled import planted_pairs
from leaklens.pipeline.plan.counting import COUNTS
from leaklens.pipeline.plan.figures import figure_files
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.models import MODELS, model_source
from leaklens.pipeline.plan.scoring import Run, prompt_runs, scores_file
from leaklens.pipeline.plan.scrub import chosen_file, lineage
from leaklens.pipeline.plan.study import Study

PLANTED_COUNTS = "tables/planted_counts.csv"
PLANTED_EFFECTS = "tables/planted_effects.csv"
PLANTED_ODDS = "tables/planted_odds.csv"
PLANTED_FIGURE = "figures/accuracy_vs_planted"
TRAINING = "tables/training.csv"
MITIGATIONS = "tables/mitigations.csv"
MITIGATIONS_FIGURE = "figures/leakage_vs_loss"


def planted_counts(study: Study) -> Job:
    tasks = _planted_tasks(study)
    return Job(
        inputs={"counts": [study.file(COUNTS, task=task) for task in tasks]},
        sources={"planted": [planted_pairs(study, task) for task in tasks]},
        settings={
            "distances": {task: study.config.tasks[task].distance for task in tasks},
            "thresholds": study.config.aes.thresholds,
        },
    )


def planted_effects(study: Study) -> Job:
    shown = _planted_runs(study)
    return Job(
        inputs={"scores": [scores_file(study, run) for run in shown], "models": study.file(MODELS)},
        sources={"planted": [planted_pairs(study, run.task) for run in shown]},
        settings={
            "runs": [_describe(study, run) for run in shown],
            "note": study.config.note_for(run.task for run in shown),
        },
    )


def training_table(study: Study) -> Job:
    models = _trained_models(study)
    return Job(
        sources={"folders": [model_source(study, model) for model in models]},
        settings={"mitigations": {model: mitigation_of(study, model) for model in models}},
    )


def mitigations(study: Study) -> Job:
    shown, models = _trained_runs(study), _trained_models(study)
    scrubbed = [
        (run.task, run.model, chosen_file(study, corpus, run.task))
        for run in shown
        for corpus in _training_lineage(study, run.model)
        if (scrubbing := study.config.corpora[corpus].scrub) and run.task in scrubbing.tasks
    ]
    return Job(
        inputs={
            "scores": [scores_file(study, run) for run in shown],
            "chosen": [file for _, _, file in scrubbed],
            "models": study.file(MODELS),
        },
        sources={"folders": [model_source(study, model) for model in models]},
        settings={
            "runs": [_describe(study, run) for run in shown],
            "chosen_for": [(task, model) for task, model, _ in scrubbed],
            "mitigations": {model: mitigation_of(study, model) for model in models},
            "note": study.config.note_for(run.task for run in shown),
        },
    )


def published(study: Study) -> list[Path]:
    files = [study.file(PLANTED_COUNTS)] if _planted_tasks(study) else []
    if _planted_runs(study):
        files += [study.file(PLANTED_EFFECTS), study.file(PLANTED_ODDS)]
        files += figure_files(study, PLANTED_FIGURE)
    if _trained_models(study):
        files.append(study.file(TRAINING))
    if any(mitigation_of(study, run.model) != "none" for run in _trained_runs(study)):
        files += [study.file(MITIGATIONS), *figure_files(study, MITIGATIONS_FIGURE)]
    return files


def _planted_tasks(study: Study) -> list[str]:
    """Not those on a scrubbed copy, which no longer holds what was planted."""
    return [
        name
        for name, task in study.config.tasks.items()
        if task.pairs == PLANTED and study.config.corpora[task.corpus].generate is not None
    ]


def _planted_runs(study: Study) -> list[Run]:
    return [
        run
        for task in _planted_tasks(study)
        for run in prompt_runs(study, task)
        if mitigation_of(study, run.model) == "none"
    ]


def _trained_models(study: Study) -> list[str]:
    return [name for name, model in study.config.models.items() if model.train is not None]


def _trained_runs(study: Study) -> list[Run]:
    return [run for run in prompt_runs(study) if study.config.models[run.model].train is not None]


def _training_lineage(study: Study, model: str) -> list[str]:
    training = study.config.models[model].train
    return [] if training is None else lineage(study, training.corpus)


def mitigation_of(study: Study, model: str) -> str:
    """What was done against leakage in the model's training, or `none`."""
    trained = study.config.models[model].train is not None
    return " and ".join(measures(study.config, model) if trained else ()) or "none"


def _describe(study: Study, run: Run) -> dict[str, object]:
    task = study.config.tasks[run.task]
    return {**run._asdict(), "kind": task.kind, "main": run.prompt == task.main_prompt}
