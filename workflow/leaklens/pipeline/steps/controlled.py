"""The results of a controlled study: what was planted against what leaks, and what stops it."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.config import PLANTED, held_out_corpus, remedies_taken
from leaklens.pipeline.plan.analysis import Analysis, figure, with_config
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.runs import Run, prompt_runs
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import scores_files
from leaklens.pipeline.steps.counting import counts_file
from leaklens.pipeline.steps.models import MODELS_FILE
from leaklens.pipeline.steps.remedies import HeldOutLoss
from leaklens.pipeline.steps.scrubbing import chosen_file
from leaklens.pipeline.steps.training import Train, planted_pairs

if TYPE_CHECKING:
    import polars as pl


log = logging.getLogger(__name__)


class Controlled(Analysis):
    """Show what planted frequency, distance and duplicates cause, and what each mitigation stops."""

    @staticmethod
    def plan(study: Study) -> Job:
        tasks = _planted_tasks(study)
        mitigated = _mitigated_runs(study)
        inputs = {
            "counts": [counts_file(study, task) for task in tasks],
            "scores": scores_files(study, [*_planted_runs(study), *mitigated]),
            "planted": [path for task in tasks for path in planted_pairs(study, task).made],
            "trained": [study.output(Train, model=model) for model in _trained_models(study)],
            "losses": list(_common_losses(study).values()),
            "chosen": [file for run in mitigated for file in _chosen_files(study, run)],
            "models": [study.file(MODELS_FILE)] if study.config.models else [],
        }
        return with_config(study, Job(inputs), sections=["held_out"])


def mitigation_of(study: Study, model: str) -> str:
    """Say what was done against leakage in a model's training, or `none`."""
    trained = study.config.models[model].train is not None
    return " and ".join(remedies_taken(study.config, model) if trained else ()) or "none"


def ordinary_models(study: Study) -> list[str]:
    """List the models that saw the corpus as it is.

    A control did not, nor one trained with a mitigation. Of a series, only the last checkpoint counts.
    """
    earlier = study.config.earlier_checkpoints()
    return [
        name
        for name, model in study.config.models.items()
        if name not in earlier and not model.control and mitigation_of(study, name) == "none"
    ]


def _planted_tasks(study: Study) -> list[str]:
    """List the tasks on a generated corpus. A scrubbed copy no longer holds what was planted."""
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


def _mitigated_runs(study: Study) -> list[Run]:
    """List the runs of all trained models, if any of those was trained with a mitigation."""
    trained = [run for run in prompt_runs(study) if run.model in _trained_models(study)]
    return trained if any(mitigation_of(study, run.model) != "none" for run in trained) else []


@Controlled.part(table="tables/planted_counts.csv", when=_planted_tasks)
def planted_counts(study: StoredStudy, table: Path) -> None:
    """Hold the counts against what was planted."""
    import polars as pl

    from leaklens.base.storage import COUNTS, PAIRS, write_csv
    from leaklens.studies.controlled import planted_recovery

    config, each = study.config, []
    for task in _planted_tasks(study):
        counted = COUNTS.read(counts_file(study, task))
        planted = PAIRS.read(planted_pairs(study, task).path)
        found = planted_recovery(
            counted, planted, config.aes_of(task).thresholds, config.tasks[task].distance
        )
        each.append(found.select(pl.lit(task).alias("task"), pl.all()))
    compared = pl.concat(each)
    for task in compared.filter(pl.col("recovered") != pl.col("pairs"))["task"]:
        log.warning(f"The counts of {task} are not what was planted. Check the corpus's `subsets`.")
    write_csv(compared, table)


@Controlled.part(
    effects="tables/planted_effects.csv",
    odds="tables/planted_odds.csv",
    figures=figure("figures/accuracy_vs_planted"),
    when=_planted_runs,
)
def planted_effects(study: StoredStudy, effects: Path, odds: Path, figures: list[Path]) -> None:
    """Show what planted frequency, distance and duplicates cause."""
    import polars as pl

    from leaklens.base.storage import MODELS, PAIRS, write_csv
    from leaklens.report.figures import Palette, Sheet, draw_planted
    from leaklens.studies.controlled import (
        effects_by,
        in_kind_order,
        odds_by,
        series_by_size,
        with_planted,
    )

    shown = _planted_runs(study)
    planted = (PAIRS.read(planted_pairs(study, run.task).path) for run in shown)
    rows = pl.concat(map(with_planted, _outcomes(study, shown), planted))
    write_csv(effects_by(rows, ["task", "model", "prompt"]), effects)
    pooled = ["kind", "prompt", "series"]
    write_csv(in_kind_order(odds_by(rows, pooled)), odds)
    points = in_kind_order(effects_by(rows.filter("main"), pooled))
    palette = Palette(series_by_size(MODELS.read(study.file(MODELS_FILE))))
    draw_planted(
        Sheet(
            figures,
            palette,
            study.config.note_for(run.task for run in shown),
            style=study.config.figures,
        ),
        points,
    )


@Controlled.part(table="tables/training.csv", when=_trained_models)
def training_table(study: StoredStudy, table: Path) -> None:
    """List the trained models with their held-out loss."""
    from leaklens.base.storage import write_csv

    write_csv(_trainings(study), table)


@Controlled.part(
    table="tables/mitigations.csv", figures=figure("figures/leakage_vs_loss"), when=_mitigated_runs
)
def mitigations(study: StoredStudy, table: Path, figures: list[Path]) -> None:
    """Set each trained model's leakage against its held-out loss."""
    import polars as pl

    from leaklens.base.storage import MODELS, PAIRS, write_csv
    from leaklens.report.figures import Palette, Sheet, draw_leakage
    from leaklens.studies.controlled import in_kind_order, leakage, series_by_size

    shown = _mitigated_runs(study)
    rows = pl.concat(_outcomes(study, shown))
    scrubbed = [
        PAIRS.read(file, ["pair_id"]).with_columns(task=pl.lit(run.task), model=pl.lit(run.model))
        for run in shown
        for file in _chosen_files(study, run)
    ]
    none = rows.select("pair_id", "task", "model").clear()
    found = leakage(rows, _trainings(study), pl.concat([none, *scrubbed]))
    write_csv(found, table)
    main = found.join(rows.filter("main"), on=["task", "prompt"], how="semi", maintain_order="left")
    palette = Palette(series_by_size(MODELS.read(study.file(MODELS_FILE))))
    note = study.config.note_for(run.task for run in shown)
    draw_leakage(Sheet(figures, palette, note, style=study.config.figures), in_kind_order(main))


def _chosen_files(study: Study, run: Run) -> list[Path]:
    """List the tables of the task's pairs that were scrubbed from the model's training data."""
    config, training = study.config, study.config.models[run.model].train
    assert training is not None
    return [
        chosen_file(study, corpus, run.task)
        for corpus in config.lineage(training.corpus)
        if (scrubbing := config.corpora[corpus].scrub) and run.task in scrubbing.tasks
    ]


def _outcomes(study: Study, shown: list[Run]) -> list["pl.DataFrame"]:
    from leaklens.studies.controlled import read_outcomes

    tasks = study.config.tasks
    described = [
        run._asdict()
        | {"kind": tasks[run.task].kind, "main": run.prompt == tasks[run.task].main_prompt}
        for run in shown
    ]
    return read_outcomes(described, scores_files(study, shown))


def _trainings(study: Study) -> "pl.DataFrame":
    from leaklens.studies.controlled import trainings

    taken = {model: mitigation_of(study, model) for model in _trained_models(study)}
    folders = [study.output(Train, model=model) for model in taken]
    return trainings(taken, folders, _common_losses(study))


def _common_losses(study: Study) -> dict[str, Path]:
    """Find each trained model's loss on the study's `held_out` corpus, if that is set."""
    models = _trained_models(study) if held_out_corpus(study.config) else []
    return {model: study.output(HeldOutLoss, model=model) for model in models}
