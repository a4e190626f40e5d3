"""The association figures of each task and prompt."""

import math
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

from leaklens.base.storage import copy_file
from leaklens.config import DISCOVER, PLANTED, Figures, local_path
from leaklens.pipeline.plan.analysis import figure
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.runs import Run, prompt_runs
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import scores_file
from leaklens.pipeline.steps.counting import counts_file
from leaklens.pipeline.steps.models import MODELS_FILE
from leaklens.report import TASK_FAMILY, declared_figures

VARIANT_SUFFIXES = ("", "_without_answer_in_prompt")
TASK_FIGURE_FILES = figure(
    *(
        f"figures/{{task}}/{{prompt}}/{name}{variant}"
        for name in declared_figures(TASK_FAMILY)
        for variant in VARIANT_SUFFIXES
    )
)


class TaskFigures(Step):
    """Draw accuracy against distance, frequency, AES and occurrence."""

    @staticmethod
    def plan(study: Study, task: str, prompt: str) -> Job:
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
                "counts": counts_file(study, task),
                "scores": [scores_file(study, run) for run in shown],
                "reference": [scores_file(study, run) for run in reference],
                "models": study.file(MODELS_FILE),
            },
            settings={
                "names": [run.model for run in shown],
                "thresholds": config.aes_of(task).thresholds,
                "min_bin": spec.min_bin,
                "seed": config.seed,
                "note": config.corpus_note(spec.corpus),
                "style": config.figures,
            },
        )

    @staticmethod
    def run(
        task: str,
        prompt: str,
        counts: Path,
        scores: list[Path],
        reference: list[Path],
        models: Path,
        names: list[str],
        thresholds: list[int],
        min_bin: int,
        seed: int,
        note: str | None,
        style: Figures,
        figures: list[Path],
    ) -> Notes:
        from leaklens.base.storage import MODELS
        from leaklens.report.figures import TASK_FIGURES, VARIANTS, Palette, Sheet
        from leaklens.studies.association import read_observations, with_reference

        whole = Sheet(figures, Palette(MODELS.read(models)), note, style=style)
        rows = read_observations(counts, scores, names)
        levels = read_observations(counts, reference, names) if reference else rows.clear()
        left_out: dict[str, int] = {}
        wording = "" if prompt == "default" else f", prompt “{prompt}”"
        for variant, subtitle, keep in VARIANTS:
            kept, kept_levels = rows.filter(keep), levels.filter(keep)
            # Where no prompt holds its answer the twin is the same figure, and drawing is slow.
            same = variant and len(kept) == len(rows) and len(kept_levels) == len(levels)
            for name, (compute, drawer) in TASK_FIGURES.items():
                sheet = whole.only(name + variant, f"Task “{task}”{wording}{subtitle}")
                if same:
                    left_out[name + variant] = left_out[name]
                    for file in sheet.files:
                        copy_file(file.with_stem(name), file)
                else:
                    points = compute(kept, thresholds, min_bin)
                    left_out[name + variant] = points.left_out
                    drawer(sheet, with_reference(points, kept_levels))
        return {"min_bin": min_bin, "pairs_in_small_bins": left_out}

    @classmethod
    def published(cls, study: Study) -> list[Path]:
        drawn = dict.fromkeys((run.task, run.prompt) for run in drawn_runs(study))
        return [
            study.file(pattern, task=task, prompt=prompt)
            for task, prompt in drawn
            for pattern in TASK_FIGURE_FILES
        ]


def drawn_runs(study: Study) -> list[Run]:
    """List the runs that have association figures."""
    return [run for run in prompt_runs(study) if _is_drawn(study, run)]


def _is_drawn(study: Study, run: Run) -> bool:
    """Whether a run has figures.

    Association shows in a trend, which takes two bins. An inventory is asked for other reasons.
    """
    spec = study.config.tasks[run.task]
    if study.config.is_inventoried(run.task) or spec.prompts[run.prompt].own_text:
        return False
    is_published = (study.results / "figures" / run.task / run.prompt).is_dir()
    return is_published or _most_pairs(study, run.task) >= 2 * spec.min_bin


@cache
def _most_pairs(study: Study, task: str) -> float:
    """Bound a task's pairs by a glance at a small table, since planning reads no pairs."""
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
