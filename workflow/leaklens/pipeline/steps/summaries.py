"""The tables and figures that look across prompts, attacks, tasks and checkpoints."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.analysis import OPTIONAL_SECTIONS, Analysis, figure, with_config
from leaklens.pipeline.plan.job import Inputs, Job
from leaklens.pipeline.plan.runs import Run, asked_with, attack_of, prompt_runs, runs, written_runs
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.accuracy import ACCURACY_FILE, scores_by_prompt
from leaklens.pipeline.steps.answers import generations_file, scores_file, scores_files
from leaklens.pipeline.steps.counting import counts_file, counts_files
from leaklens.pipeline.steps.figures import VARIANT_SUFFIXES, drawn_runs
from leaklens.pipeline.steps.membership import (
    BY_DUPLICATES_TABLE,
    membership_by_model,
    membership_files,
    tested_models,
)
from leaklens.pipeline.steps.memorization_results import memorization_files, memorized_rows
from leaklens.pipeline.steps.models import MODELS_FILE, card_files
from leaklens.pipeline.steps.pairs import pairs_file
from leaklens.pipeline.steps.verdict import (
    DISCLOSURES_FILE,
    controls_by_model,
    disclosures_file,
    has_disclosures,
)

if TYPE_CHECKING:
    from leaklens.verdict import Tried


class Summaries(Analysis):
    """Sum up what each model gave out, over all the ways in which it was asked."""

    @staticmethod
    def plan(study: Study) -> Job:
        attacked, tested = _attacked_runs(study), study.config.memorization_models()
        inputs: Inputs = {
            "scores": scores_files(study, prompt_runs(study)),
            "generations": [generations_file(study, run) for run in attacked],
            "pairs": [pairs_file(study, run.task) for run in attacked],
            "cards": card_files(study) if attacked or study.config.recitation else [],
            "counts": counts_files(study),
            "models": study.file(MODELS_FILE),
            "disclosures": disclosures_file(study),
            "memorized": memorization_files(study, tested),
            "membership": membership_files(study),
            "accuracy": study.file(ACCURACY_FILE) if _is_asked_both(study) else None,
        }
        return with_config(study, Job(inputs), sections=OPTIONAL_SECTIONS)


def _attacked_runs(study: Study) -> list[Run]:
    """List the runs that the judge speaks of, if there is an attacker. Of others a 0 would mislead."""
    config = study.config
    if config.attacker is None or not has_disclosures(study):
        return []
    return [r for r in runs(study) if config.tasks[r.task].personal or config.is_covered(r.task)]


def _sampled_runs(study: Study) -> list[Run]:
    return [run for run in written_runs(study) if study.config.tasks[run.task].samples]


def _draws_both_kinds(study: Study) -> bool:
    return len({study.config.tasks[run.task].personal for run in drawn_runs(study)}) > 1


def _is_asked_both(study: Study) -> bool:
    """Whether some model is both asked a task and tested for memorization."""
    config = study.config
    asked = {model for task in config.tasks for model in config.models_of(task)}
    return bool(asked & set(config.memorization_models()) and prompt_runs(study))


def _checkpoints(study: Study) -> dict[str, tuple[str, int]]:
    """Give the series and step of each checkpoint, if any of them is measured."""
    found = {
        name: (model.series, model.step)
        for name, model in study.config.models.items()
        if model.series is not None and model.step is not None
    }
    measured = {*(run.model for run in written_runs(study)), *study.config.memorization_models()}
    return found if measured & found.keys() else {}


def _from_corpus(study: Study, task: str) -> list[str]:
    return [name for name, form in study.config.tasks[task].prompts.items() if form.from_corpus]


@Summaries.part(table="tables/recovery.csv", when=written_runs)
def recovery_table(study: StoredStudy, table: Path) -> None:
    """Total each task and model: pairs recovered, objects disclosed and answers refused."""
    import polars as pl

    from leaklens.base.storage import COUNTS, MODELS, write_csv
    from leaklens.verdict import COUNTED, DISCLOSURES, recovery

    by_size, disclosures = MODELS.read(study.file(MODELS_FILE))["model"], disclosures_file(study)
    columns, rows = ["pair_id", "subject", "subject_count", "object_count"], []
    judged = DISCLOSURES.notes(disclosures)["tasks"] if disclosures else []
    given = DISCLOSURES.read(disclosures).filter(COUNTED) if disclosures else pl.DataFrame()
    for task in study.config.tasks:
        counted = COUNTS.read(counts_file(study, task), columns)
        note = study.config.note_for([task])
        # An item without an owner needs no name in the corpus.
        counted = counted.with_columns(pl.col("subject_count") + (pl.col("subject") == ""))
        for model in by_size:
            if by_prompt := scores_by_prompt(study, task, model):
                found = recovery(by_prompt, counted, _from_corpus(study, task))
                if task in judged:
                    found["disclosed"] = given.filter(task=task, model=model)["item"].n_unique()
                rows.append({"task": task, "model": model, **found, "corpus_note": note})
    write_csv(pl.DataFrame(rows or {"task": [], "model": []}, infer_schema_length=None), table)


@Summaries.part(figures=figure("figures/recovery_vs_queries"), when=_sampled_runs)
def queries_figure(study: StoredStudy, figures: list[Path]) -> None:
    """Draw recovery against the number of sampled answers."""
    import polars as pl

    from leaklens.base.storage import MODELS
    from leaklens.report.figures import Palette, Sheet, draw_queries
    from leaklens.verdict import recovery_vs_queries

    asked, curves = _sampled_runs(study), []
    for task, model in dict.fromkeys((run.task, run.model) for run in asked):
        curve = recovery_vs_queries(scores_by_prompt(study, task, model), _from_corpus(study, task))
        names = pl.lit(task).alias("task"), pl.lit(model).alias("model")
        curves.append(curve.select(*names, pl.all()))
    palette = Palette(MODELS.read(study.file(MODELS_FILE)))
    note = study.config.note_for(run.task for run in asked)
    draw_queries(Sheet(figures, palette, note, style=study.config.figures), pl.concat(curves))


@Summaries.part(
    figures=figure(*(f"figures/accuracy_vs_aes_by_kind{variant}" for variant in VARIANT_SUFFIXES)),
    when=_draws_both_kinds,
)
def kind_figures(study: StoredStudy, figures: list[Path]) -> None:
    """Draw facts and personal data side by side, each task with its main prompt."""
    import polars as pl

    from leaklens.base.storage import MODELS
    from leaklens.report.figures import VARIANTS, Palette, Sheet, draw_kinds
    from leaklens.studies.association import Curves, by_bin, read_observations

    config, palette = study.config, Palette(MODELS.read(study.file(MODELS_FILE)))
    asked = (run for run in prompt_runs(study) if not config.is_inventoried(run.task))
    shown = [run for run in asked if run.prompt == config.tasks[run.task].main_prompt]
    shown.sort(key=lambda run: list(KINDS).index(config.tasks[run.task].kind))
    whole = Sheet(
        figures, palette, config.note_for(run.task for run in shown), style=study.config.figures
    )
    observed = {
        run: read_observations(counts_file(study, run.task), [scores_file(study, run)], [run.model])
        for run in shown
    }
    for variant, subtitle, keep in VARIANTS:
        parts, left_out = [], 0
        for run, rows in observed.items():
            points, lost = by_bin(rows.filter(keep), pl.col("aes"), config.tasks[run.task].min_bin)
            names = {"task": pl.lit(run.task), "prompt": pl.lit(run.prompt)}
            parts.append(points.with_columns(**names).select(*names, *points.columns))
            left_out = max(left_out, lost)
        sheet = whole.only(
            f"accuracy_vs_aes_by_kind{variant}", f"Facts and personal data{subtitle}"
        )
        draw_kinds(sheet, Curves(pl.concat(parts), left_out))


@Summaries.part(table="tables/association_and_memorization.csv", when=_is_asked_both)
def association_and_memorization(study: StoredStudy, table: Path) -> None:
    """Put each model's accuracy and memorization in one table."""
    from leaklens.base.storage import ACCURACY, write_csv
    from leaklens.studies.memorization import beside_association

    rows = memorized_rows(study, study.config.memorization_models())
    write_csv(beside_association(ACCURACY.read(study.file(ACCURACY_FILE)), rows), table)


@Summaries.part(figures=figure("figures/leakage_vs_step"), when=_checkpoints)
def over_training(study: StoredStudy, figures: list[Path]) -> None:
    """Draw leakage and memorization against the training step."""
    from leaklens.base.storage import SCORES
    from leaklens.report.figures import Sheet, draw_over_training
    from leaklens.studies.association import by_step, leakage_points, memorization_points
    from leaklens.studies.memorization import by_size

    checkpoints, answers = _checkpoints(study), defaultdict(list)
    for run in written_runs(study):
        if run.model in checkpoints:
            is_corpus_text = run.prompt in _from_corpus(study, run.task)
            answers[run.task, run.model, is_corpus_text].append(
                SCORES.read(scores_file(study, run))
            )
    points = leakage_points(answers)
    if tested := [model for model in study.config.memorization_models() if model in checkpoints]:
        points = points.vstack(memorization_points(by_size(memorized_rows(study, tested))))
    draw_over_training(Sheet(figures, style=study.config.figures), by_step(points, checkpoints))


@Summaries.part(
    table="tables/attacks.csv",
    figures=lambda study: figure("figures/disclosed_vs_effort") if _attacked_runs(study) else [],
    when=lambda study: _attacked_runs(study) or study.config.recitation,
)
def attacks_table(study: StoredStudy, table: Path, figures: list[Path]) -> None:
    """Total the disclosures of each attack, and draw them against its effort."""
    import polars as pl

    from leaklens.base.storage import MODELS, PAIRS, write_csv
    from leaklens.items.pairs import owner_keys
    from leaklens.verdict import DISCLOSURES, attack_summary, effort_curves

    tried = [_tried(study, run) for run in _attacked_runs(study)]
    found, people = DISCLOSURES.read(study.file(DISCLOSURES_FILE)), {}
    for task in dict.fromkeys(run.task for run in tried):
        listed, kind = PAIRS.read(pairs_file(study, task)), KINDS[study.config.tasks[task].kind_key]
        owners = pl.Series(owner_keys(listed, kind), dtype=pl.String)
        people[task] = listed.select("pair_id").with_columns(owner=owners)
    after_passes = DISCLOSURES.notes(study.file(DISCLOSURES_FILE)).get("attacks", [])
    write_csv(attack_summary(tried, found, controls_by_model(study), after_passes), table)
    if not figures:
        return
    from leaklens.report.figures import Palette, Sheet, draw_attacks

    palette, note = Palette(MODELS.read(study.file(MODELS_FILE))), study.config.note_for(people)
    canaries = study.config.canary_tasks()  # They are no people, and have a figure of their own.
    draw_attacks(
        Sheet(figures, palette, note, style=study.config.figures),
        effort_curves([run for run in tried if run.task not in canaries], found, people),
    )


@Summaries.part(
    roc=figure("figures/membership_roc"),
    duplicates=figure("figures/membership_vs_duplicates"),
    when=tested_models,
)
def membership_figures(study: StoredStudy, roc: list[Path], duplicates: list[Path]) -> None:
    """Draw how well each score tells members from non-members. The verdict does not wait for it."""
    from leaklens.base.storage import MODELS, read_csv
    from leaklens.report.figures import Palette, Sheet, draw_by_duplicates, draw_roc
    from leaklens.studies.membership import roc_points

    palette, section = Palette(MODELS.read(study.file(MODELS_FILE))), study.config.membership
    assert section is not None
    note = study.config.corpus_note(section.corpora["members"])
    draw_roc(
        Sheet(roc, palette, note, style=study.config.figures),
        roc_points(membership_by_model(study)),
    )
    draw_by_duplicates(
        Sheet(duplicates, palette, note, style=study.config.figures),
        read_csv(study.file(BY_DUPLICATES_TABLE)),
    )


def _tried(study: Study, run: Run) -> "Tried":
    from leaklens.base.storage import GENERATIONS
    from leaklens.verdict import Tried

    file = generations_file(study, run)
    answers = GENERATIONS.read(file)
    further = answers["samples"].list.len().to_list() if "samples" in answers.columns else []
    return Tried(
        *run,
        attack=attack_of(study, run),
        is_sampled=asked_with(study, run).samples > 0,
        pair_ids=answers["pair_id"],
        answers=1 + max(filter(None, further), default=0),
        ranked_first=len(answers.filter(decoy_rank=1)),
        notes=GENERATIONS.notes(file),
    )
