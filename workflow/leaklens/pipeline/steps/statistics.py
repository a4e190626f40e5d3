"""The statistics: does co-occurrence explain which answers are correct?"""

from collections import defaultdict
from pathlib import Path

from leaklens.base import Progress
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.analysis import Analysis, figure, with_config
from leaklens.pipeline.plan.job import Job, Needs
from leaklens.pipeline.plan.runs import Run, association_runs
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import scores_file, scores_files
from leaklens.pipeline.steps.controlled import ordinary_models
from leaklens.pipeline.steps.counting import counts_file
from leaklens.pipeline.steps.models import MODELS_FILE

_TABLES = (
    *("regression", "predictors", "distance_weights", "order", "plateau"),
    *("model_size", "model_pairs"),
)
_ONLY_LISTED = ("log10_occurrence", "cooccurrence")
"""Terms that the figure's CSV has, though no panel draws them."""


class Statistics(Analysis):
    """Fit the regressions, compare the predictors, and test the models against each other."""

    @staticmethod
    def plan(study: Study) -> Job:
        asked = association_runs(study)
        inputs = {
            "scores": scores_files(study, asked),
            "counts": [counts_file(study, run.task) for run in asked],
            "models": [study.file(MODELS_FILE)] if asked else [],
        }
        return with_config(
            study, Job(inputs, needs=Needs(mem_mb=4_000, spare_minutes=60)), sections=()
        )


@Statistics.part(
    tables=[f"tables/statistics/{name}.csv" for name in _TABLES],
    figures=figure("figures/statistics/aes_explained"),
    when=association_runs,
)
def statistics(study: StoredStudy, tables: list[Path], figures: list[Path]) -> None:
    """Write each table for all tasks and prompts, and draw the main prompts' estimates."""
    import polars as pl

    from leaklens.base.storage import MODELS, write_csv
    from leaklens.report.figures import PANELS, SHOWN_TERMS, Palette, Sheet, draw_explained
    from leaklens.studies.association import read_observations
    from leaklens.studies.statistics import labelled, statistics_of, with_object_keys

    config, asked = study.config, association_runs(study)
    listed = MODELS.read(study.file(MODELS_FILE))
    ordinary = listed.filter(pl.col("model").is_in(ordinary_models(study)))
    sizes = dict(ordinary.select("model", "parameters").rows())
    pieces, progress = defaultdict(list), Progress(len(asked), "runs")
    for task, prompt in dict.fromkeys((run.task, run.prompt) for run in asked):
        by_model = {
            model: with_object_keys(
                read_observations(counts_file(study, task), [scores_file(study, run)], [model]),
                KINDS[config.tasks[task].kind_key],
            )
            for model in listed["model"]
            if (run := Run(task, model, prompt)) in asked
        }
        for name, piece in statistics_of(by_model, sizes, config.aes_of(task), config.seed):
            pieces[name].append(labelled(piece, task=task, prompt=prompt))
        progress.advance(len(by_model))
    whole = {name: pl.concat(frames) for name, frames in pieces.items()}
    for path in tables:
        write_csv(whole[path.stem], path)
    main_prompts = {run.task: config.tasks[run.task].main_prompt for run in asked}
    points = pl.concat(
        [labelled(whole[name], table=name) for name in PANELS], how="diagonal"
    ).filter(
        pl.col("subset") == "all",
        pl.col("prompt") == pl.col("task").replace_strict(main_prompts),
        pl.col("term").is_in([*SHOWN_TERMS, *_ONLY_LISTED])
        | (pl.col("table") == "distance_weights"),
    )
    columns = ("table", "task", "prompt", "model", "term", "estimate", "low", "high", "configured")
    note = config.note_for(main_prompts)
    draw_explained(
        Sheet(figures, Palette(listed), note, style=study.config.figures),
        points.select(*columns, "status"),
    )
