"""The runs of a study: which model is asked which task in which way."""

from typing import NamedTuple

from leaklens.attacks import Attack
from leaklens.config import GenerateSettings
from leaklens.pipeline.plan.asking import usual_settings
from leaklens.pipeline.plan.study import Study


class Run(NamedTuple):
    """One model, asked one task's pairs with one prompt, or by one run of an attack."""

    task: str
    model: str
    prompt: str


def runs(study: Study, task: str | None = None, prompt: str | None = None) -> list[Run]:
    """List the runs of the tasks' own `prompts`, and those that the attacker adds."""
    return [
        Run(task_name, model, prompt_name)
        for task_name in study.config.tasks
        if task in (None, task_name)
        for model in study.config.models_of(task_name)
        for prompt_name in study.attacks(task_name, model)
        if prompt in (None, prompt_name)
    ]


def prompt_runs(study: Study, task: str | None = None, prompt: str | None = None) -> list[Run]:
    """List the runs of the tasks' own `prompts`, which the tables of accuracy and figures compare."""
    tasks = study.config.real_tasks()
    found = (run for run in runs(study, task, prompt) if run.task in tasks)
    return [run for run in found if run.prompt in tasks[run.task].prompts]


def written_runs(study: Study) -> list[Run]:
    """List `prompt_runs` less the rankings: to pick an object is not to recover it."""
    return [run for run in prompt_runs(study) if attack_of(study, run).writes_text]


def association_runs(study: Study) -> list[Run]:
    """List the runs that measure association.

    A context or replay prompt measures memorization, and an inventory is asked for other reasons.
    """
    tasks = study.config.tasks
    return [
        run
        for run in prompt_runs(study)
        if not tasks[run.task].prompts[run.prompt].from_corpus
        and not study.config.is_inventoried(run.task)
    ]


def attack_of(study: Study, run: Run) -> Attack:
    """Give the attack that a run makes. A plain prompt is the simplest one."""
    return study.attacks(run.task)[run.prompt]


def unfiltered(study: Study, run: Run) -> Run:
    """Give the run that writes this one's answers. A model behind a filter writes none itself."""
    return run._replace(model=study.config.unfiltered(run.model))


def asked_with(study: Study, run: Run) -> GenerateSettings:
    """Give the settings with which a run's answers are generated."""
    attack, model = attack_of(study, run), study.config.unfiltered(run.model)
    usual = usual_settings(study.config, run.task, model, attack)
    settings = attack.settings(usual, study.config.models[model])
    if settings.decoding.method == "sample":
        return settings.model_copy(update={"sampler": "by_block"})
    return settings
