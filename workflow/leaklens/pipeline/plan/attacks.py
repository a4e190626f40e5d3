"""What each attack got."""

from pathlib import Path

from leaklens.pipeline.plan.figures import figure_files
from leaklens.pipeline.plan.gate import disclosure_inputs
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.models import MODELS, card_file
from leaklens.pipeline.plan.pairs import pairs_file
from leaklens.pipeline.plan.scoring import Run, asked_with, attack_of, generations_file, runs
from leaklens.pipeline.plan.study import Study

ATTACKS = "tables/attacks.csv"
FIGURE = "figures/disclosed_vs_effort"


def attacks_table(study: Study) -> Job:
    config, tried = study.config, _judged(study)
    kinds = {run.task: config.tasks[run.task].kind_key for run in tried}
    return Job(
        inputs={
            "generations": [generations_file(study, r) for r in tried],
            "pairs": [pairs_file(study, task) for task in kinds],
            "cards": [card_file(study, model) for model in config.models],
            "models": study.file(MODELS),
            **disclosure_inputs(study),
        },
        settings={
            "runs": [_planned(study, run) for run in tried],
            "kinds": kinds,
            "controls": {name: model.control for name, model in config.models.items()},
            "note": config.note_for(kinds),
        },
        personal=True,
    )


def published(study: Study) -> list[Path]:
    if study.config.attacker is None or not (disclosure_inputs(study) and _judged(study)):
        return []
    return [study.file(ATTACKS), *figure_files(study, FIGURE)]


def _judged(study: Study) -> list[Run]:
    """Of other tasks the judge says nothing, and a 0 would mislead."""
    config = study.config
    tasks = [
        name for name, task in config.tasks.items() if task.personal or config.is_covered(name)
    ]
    return [run for run in runs(study) if run.task in tasks]


def _planned(study: Study, run: Run) -> dict[str, object]:
    attack, settings = (
        attack_of(study, run),
        asked_with(study, run),
    )
    traits = {name: getattr(attack, name) for name in ("access", "unit", "effort", "writes_text")}
    return {**run._asdict(), "attack": attack.name, **traits, "is_sampled": settings.samples > 0}
