"""The association figures."""

import math
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from leaklens.config.paths import local_path
from leaklens.config.tasks import DISCOVER, PLANTED
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.counting import COUNTS
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.models import MODELS
from leaklens.pipeline.plan.scoring import Run, prompt_runs, scores_file
from leaklens.pipeline.plan.study import Study
from leaklens.report.captions import TASK_FAMILY, declared_figures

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
    lengths = {
        name: form.context
        for name, form in spec.prompts.items()
        if form.context and not form.ranked
    }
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
    tasks = study.config.tasks
    drawn = [run for run in prompt_runs(study) if _is_drawn(study, run)]
    files = [
        file
        for task, prompt in dict.fromkeys((run.task, run.prompt) for run in drawn)
        for stem in TASK_FIGURES
        for file in figure_files(study, stem, task=task, prompt=prompt)
    ]
    if len({tasks[run.task].personal for run in drawn}) > 1:
        files += [file for stem in KIND_FIGURES for file in figure_files(study, stem)]
    return files


def _is_drawn(study: Study, run: Run) -> bool:
    """Association shows in a trend, which takes two bins. An inventory is asked for other reasons."""
    spec = study.config.tasks[run.task]
    if study.config.is_inventoried(run.task) or spec.prompts[run.prompt].own_text:
        return False
    is_published = study.file("figures/{task}/{prompt}", task=run.task, prompt=run.prompt).is_dir()
    return is_published or _most_pairs(study, run.task) >= 2 * spec.min_bin


@cache
def _most_pairs(study: Study, task: str) -> float:
    """As far as a glance at a small table tells: planning reads no pairs."""
    spec = study.config.tasks[task]
    path, rows = local_path(spec.pairs), math.inf
    if spec.pairs not in (DISCOVER, PLANTED) and path.is_file() and path.stat().st_size < 2**16:
        if path.suffix.lower() in (".csv", ".tsv", ".json", ".jsonl"):
            rows = max(map(path.read_bytes().count, (b"\n", b"\r", b"{")))
        elif path.suffix.lower() == ".xlsx":
            with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as book:
                sheets = (name for name in book.namelist() if name.startswith("xl/worksheets/"))
                rows = sum(book.open(name).read(2**22).count(b"row>") for name in sheets)
    columns = len(spec.columns.names["object"]) if spec.columns else 1
    return min(rows * columns, spec.sample or math.inf)


def _main_runs(study: Study) -> list[Run]:
    """Each task with its main prompt, the facts first."""
    tasks = study.config.tasks
    asked = (run for run in prompt_runs(study) if not study.config.is_inventoried(run.task))
    main = [run for run in asked if run.prompt == tasks[run.task].main_prompt]
    return sorted(main, key=lambda run: list(KINDS).index(tasks[run.task].kind))
