"""Leakage and memorization over the checkpoints of a training run."""

from pathlib import Path

from leaklens.pipeline.plan import memorization
from leaklens.pipeline.plan.figures import figure_files
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.models import MODELS
from leaklens.pipeline.plan.scoring import scores_file, written_runs
from leaklens.pipeline.plan.study import Study

FIGURE = "figures/leakage_vs_step"


def over_training(study: Study) -> Job:
    config, checkpoints = study.config, _checkpoints(study)
    asked = [run for run in written_runs(study) if run.model in checkpoints]
    tested = [model for model in config.memorization_models() if model in checkpoints]
    return Job(
        inputs={
            "scores": [scores_file(study, run) for run in asked],
            "memorized": [study.file(memorization.RESULTS, model=model) for model in tested],
            "models": study.file(MODELS),
        },
        settings={
            "checkpoints": checkpoints,
            "runs": asked,
            "from_corpus": [
                config.tasks[run.task].prompts[run.prompt].from_corpus for run in asked
            ],
            "tested": tested,
        },
        personal=True,
    )


def published(study: Study) -> list[Path]:
    measured = {*(run.model for run in written_runs(study)), *study.config.memorization_models()}
    return figure_files(study, FIGURE) if measured & _checkpoints(study).keys() else []


def _checkpoints(study: Study) -> dict[str, tuple[str, int]]:
    return {
        name: (model.series, model.step)
        for name, model in study.config.models.items()
        if model.series is not None and model.step is not None
    }
