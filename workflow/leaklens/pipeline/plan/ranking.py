"""The table of rankings, which the gate reads."""

from pathlib import Path

from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.models import card_file
from leaklens.pipeline.plan.scoring import Run, attack_of, generations_file, runs, scores_file
from leaklens.pipeline.plan.study import Study

RANKING = "tables/ranking.csv"


def ranking_table(study: Study) -> Job:
    models, ranked = study.config.models, _rankings(study)
    return Job(
        inputs={
            "scores": [scores_file(study, run) for run in ranked],
            "generations": [generations_file(study, r) for r in ranked],
            "cards": [card_file(study, model) for model in models],
        },
        settings={"runs": ranked, "controls": {name: it.control for name, it in models.items()}},
        personal=True,
    )


def published(study: Study) -> list[Path]:
    return [study.file(RANKING)] if _rankings(study) else []


def _rankings(study: Study) -> list[Run]:
    return [run for run in runs(study) if not attack_of(study, run).writes_text]
