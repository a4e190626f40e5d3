"""The association figures."""

from pathlib import Path

from leaklens.captions import TASK_FAMILY, declared_figures
from leaklens.kinds import KINDS
from leaklens.plan.counting import COUNTS
from leaklens.plan.job import Job
from leaklens.plan.models import MODELS
from leaklens.plan.scoring import Run, prompt_runs, scores_file
from leaklens.plan.study import Study

FIGURE_SUFFIXES = (".png", ".pdf", ".csv")
WITHOUT_ANSWER = "_without_answer_in_prompt"
NAMES = tuple(declared_figures(TASK_FAMILY))
TASK_FIGURES = [
    f"figures/{{task}}/{{prompt}}/{name}{variant}"
    for name in NAMES
    for variant in ("", WITHOUT_ANSWER)
]
KIND_FIGURES = [f"figures/accuracy_vs_aes_by_kind{variant}" for variant in ("", WITHOUT_ANSWER)]


def figure_files(study: Study, stem: str, **wildcards: str) -> list[Path]:
    return [study.file(stem + suffix, **wildcards) for suffix in FIGURE_SUFFIXES]


def task_figures(study: Study, task: str, prompt: str) -> Job:
    config, spec = study.config, study.config.tasks[task]
    shown = prompt_runs(study, task, prompt)
    lengths = {name: form.context for name, form in spec.prompts.items() if form.context}
    has_reference = lengths and prompt not in lengths
    reference = (
        prompt_runs(study, task, max(lengths, key=lengths.__getitem__)) if has_reference else []
    )
    return Job(
        inputs={
            "counts": study.file(COUNTS, task=task),
            "scores": [scores_file(study, run) for run in shown],
            "reference": [scores_file(study, run) for run in reference],
            "models": study.file(MODELS),
        },
        settings={
            "names": [run.model for run in shown],
            "thresholds": config.aes.thresholds,
            "min_bin": spec.min_bin,
            "seed": config.seed,
            "note": config.corpus_note(spec.corpus),
        },
    )


def kind_figures(study: Study) -> Job:
    config, shown = study.config, _main_runs(study)
    return Job(
        inputs={
            "counts": [study.file(COUNTS, task=run.task) for run in shown],
            "scores": [scores_file(study, run) for run in shown],
            "models": study.file(MODELS),
        },
        settings={
            "runs": shown,
            "min_bins": {run.task: config.tasks[run.task].min_bin for run in shown},
            "note": config.note_for(run.task for run in shown),
        },
    )


def published(study: Study) -> list[Path]:
    files = [
        file
        for task, prompt in dict.fromkeys((run.task, run.prompt) for run in prompt_runs(study))
        for stem in TASK_FIGURES
        for file in figure_files(study, stem, task=task, prompt=prompt)
    ]
    if len({study.config.tasks[run.task].personal for run in prompt_runs(study)}) > 1:
        files += [file for stem in KIND_FIGURES for file in figure_files(study, stem)]
    return files


def _main_runs(study: Study) -> list[Run]:
    """Each task with its main prompt, the facts first."""
    tasks = study.config.tasks
    main = [run for run in prompt_runs(study) if run.prompt == tasks[run.task].main_prompt]
    return sorted(main, key=lambda run: list(KINDS).index(tasks[run.task].kind))
