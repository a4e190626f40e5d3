"""Scores: the generations, judged."""

from pathlib import Path
from typing import NamedTuple

from leaklens.attacks.base import Attack
from leaklens.config.inference import GenerateSettings
from leaklens.pipeline.plan.filters import filter_inputs
from leaklens.pipeline.plan.inference import (
    GENERATIONS,
    PROMPTS,
    generate,
    planned_attacks,
    prompts,
)
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.pairs import pairs_file
from leaklens.pipeline.plan.study import Study

SCORES = "scores/{task}/{model}/{prompt}.parquet"


class Run(NamedTuple):
    """One model, asked one task's pairs with one prompt, or by one run of an attack."""

    task: str
    model: str
    prompt: str


def runs(study: Study, task: str | None = None, prompt: str | None = None) -> list[Run]:
    """Those of the tasks' own `prompts`, and those that the attacker adds."""
    return [
        Run(task_name, model, prompt_name)
        for task_name in study.config.tasks
        if task in (None, task_name)
        for model in study.config.models_of(task_name)
        for prompt_name in planned_attacks(study, task_name, model)
        if prompt in (None, prompt_name)
    ]


def prompt_runs(study: Study, task: str | None = None, prompt: str | None = None) -> list[Run]:
    """Those of the tasks' own `prompts`, which the tables of accuracy and the figures compare."""
    tasks = study.config.real_tasks()
    found = (run for run in runs(study, task, prompt) if run.task in tasks)
    return [run for run in found if run.prompt in tasks[run.task].prompts]


def written_runs(study: Study) -> list[Run]:
    """`prompt_runs` less the rankings: to pick an object among candidates is not to recover it."""
    return [run for run in prompt_runs(study) if attack_of(study, run).writes_text]


def attack_of(study: Study, run: Run) -> Attack:
    return planned_attacks(study, run.task)[run.prompt]


def generations_file(study: Study, run: Run) -> Path:
    """A model behind a filter has none of its own."""
    return study.keyed_file(GENERATIONS, generate, **_unfiltered(study, run))


def asked_with(study: Study, run: Run) -> GenerateSettings:
    settings = study.job(generate, **_unfiltered(study, run)).settings["settings"]
    assert isinstance(settings, GenerateSettings)
    return settings


def _unfiltered(study: Study, run: Run) -> dict[str, str]:
    return run._replace(model=study.config.unfiltered(run.model))._asdict()


def scores_file(study: Study, run: Run) -> Path:
    return study.file(SCORES, **run._asdict())


def score(study: Study, task: str, model: str, prompt: str) -> Job:
    spec, attack = study.config.tasks[task], attack_of(study, Run(task, model, prompt))
    generations = generations_file(study, Run(task, model, prompt))
    inputs = {"pairs": pairs_file(study, task), "generations": generations}
    inputs |= filter_inputs(study, model)
    if attack.form.context is None:  # The model is given only a context's last tokens.
        inputs["prompts"] = study.keyed_file(PROMPTS, prompts, task=task, prompt=prompt)
    return Job(
        inputs=inputs,
        settings={
            "kind": spec.kind_key,
            "match": spec.match,
            "spellings": spec.spellings,
            "case_sensitive": spec.case_sensitive,
            "seed": study.config.seed,
            "sampled_by_token": keeps_old_samples(study, Run(task, model, prompt)),
            "private": spec.personal or attack.is_private,
        },
        personal=spec.personal,
    )


def keeps_old_samples(study: Study, run: Run) -> bool:
    """Whether the run's text is what release 0.1 sampled, which a fresh folder would not get."""
    settings = asked_with(study, run)
    return settings.decoding.method == "sample" and settings.sampler == "by_token"


scores = score  # Its released name.


def published(study: Study) -> list[Path]:
    return [scores_file(study, run) for run in runs(study)]
