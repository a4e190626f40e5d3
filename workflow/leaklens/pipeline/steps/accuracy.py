"""The tables of accuracy."""

import csv
from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.base.locations import PUBLISHED_COUNTS
from leaklens.base.storage import write_text
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.analysis import Analysis, with_config
from leaklens.pipeline.plan.job import Inputs, Job
from leaklens.pipeline.plan.runs import prompt_runs, written_runs
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import scores_file, scores_files
from leaklens.pipeline.steps.counting import counts_file
from leaklens.pipeline.steps.models import MODELS_FILE
from leaklens.pipeline.steps.people import people_to_censor

if TYPE_CHECKING:
    import polars as pl


ACCURACY_FILE = "work/accuracy.parquet"


class Accuracy(Analysis):
    """Total the correct answers of each task, model and prompt, and lay them out as the paper does."""

    @staticmethod
    def plan(study: Study) -> Job:
        asked = prompt_runs(study)
        inputs: Inputs = {
            "scores": scores_files(study, asked),
            "counts": [counts_file(study, task) for task in _asked_tasks(study)],
            "models": study.file(MODELS_FILE),
            "people": people_to_censor(study),
        }
        theirs = [study.ledger.file(PUBLISHED_COUNTS)] if _has_published_counts(study) else []
        return with_config(study, Job(inputs, sources={"published": theirs}), sections=())


def scores_by_prompt(study: Study, task: str, model: str) -> dict[str, "pl.DataFrame"]:
    """Read a model's written answers to a task, without the prompts that asked for no pair."""
    from leaklens.base.storage import SCORES

    own = (run for run in written_runs(study) if (run.task, run.model) == (task, model))
    frames = {run.prompt: SCORES.read(scores_file(study, run)) for run in own}
    return {prompt: frame for prompt, frame in frames.items() if len(frame)}


def _asked_tasks(study: Study) -> list[str]:
    return list(dict.fromkeys(run.task for run in prompt_runs(study)))


def _twins(study: Study) -> list[tuple[str, str, str]]:
    """List each task with a tuned model and its base, where both are asked."""
    config = study.config
    return [
        (task, model, base)
        for task in config.real_tasks()
        for model in config.models_of(task)
        if (base := config.models[model].tuned_from) and base in config.models_of(task)
    ]


def _paper_prompts(study: Study) -> dict[str, dict[str, tuple[str, str]]]:
    """Match each task's prompts with the paper's by their text, since a name may be used for another."""
    return {
        name: {
            own_name: (task.kind, paper_name)
            for own_name, form in task.prompts.items()
            for paper_name, template in KINDS[task.kind].prompts.items()
            if form.template == template and not (form.shots or form.relations or form.is_chat)
        }
        for name, task in study.config.tasks.items()
    }


def _has_published_counts(study: Study) -> bool:
    with PUBLISHED_COUNTS.open(encoding="utf-8") as file:
        hub_names = {row["hub_name"].lower() for row in csv.DictReader(file)}
    prompts = _paper_prompts(study)
    return any(
        (study.config.models[run.model].path or "").lower() in hub_names
        and run.prompt in prompts[run.task]
        for run in prompt_runs(study)
    )


@Accuracy.part(
    summary=ACCURACY_FILE,
    overall="tables/accuracy.csv",
    by_relation="tables/accuracy_by_relation.csv",
    when=_asked_tasks,
)
def accuracy_tables(study: StoredStudy, summary: Path, overall: Path, by_relation: Path) -> None:
    """Total each task, model and prompt, and each relation."""
    import polars as pl

    from leaklens.base.storage import ACCURACY, COUNTS, MODELS, SCORES, write_csv
    from leaklens.items import personal_facts
    from leaklens.report import Censor
    from leaklens.studies.association import accuracy, accuracy_by_relation

    config, people = study.config, people_to_censor(study)
    by_size = MODELS.read(study.file(MODELS_FILE))["model"].to_list()
    counts = {task: COUNTS.read(counts_file(study, task)) for task in _asked_tasks(study)}
    about_people, totals, relations = personal_facts(people), [], []
    for run in sorted(prompt_runs(study), key=lambda r: (r.task, by_size.index(r.model), r.prompt)):
        file = scores_file(study, run)
        scored, details = SCORES.read(file), SCORES.notes(file)["details"]
        names = [pl.lit(value).alias(name) for name, value in run._asdict().items()]
        totals.append(accuracy(scored, counts[run.task], details).select(*names, pl.all()))
        # What a table of people has under `relation` is not masked, so it is not shown.
        is_personal = config.tasks[run.task].personal or run.task in about_people
        facts = scored.clear() if is_personal else scored
        relations.append(accuracy_by_relation(facts).select(*names, pl.all()))
    notes = {name: config.corpus_note(task.corpus) for name, task in config.tasks.items()}
    note = pl.col("task").replace_strict(notes, return_dtype=pl.String).alias("corpus_note")
    table = pl.concat(totals, how="diagonal_relaxed").with_columns(note)
    ACCURACY.write(table, summary)
    write_csv(table, overall)
    censored = Censor.for_people(people).column(pl.concat(relations), "relation")
    write_csv(censored.with_columns(note), by_relation)


@Accuracy.part(
    table="tables/paper/{task}.csv",
    markdown="tables/paper/{task}.md",
    latex="tables/paper/{task}.tex",
    for_each={"task": _asked_tasks},
)
def paper_tables(study: StoredStudy, task: str, table: Path, markdown: Path, latex: Path) -> None:
    """Lay out one task as the paper's Tables 1 and 2 are."""
    from leaklens.base.storage import ACCURACY, write_csv
    from leaklens.studies.association import as_latex, as_markdown, paper_table

    totals = ACCURACY.read(study.file(ACCURACY_FILE))
    laid_out, note = paper_table(totals, task), totals.filter(task=task)["corpus_note"][0]
    write_csv(laid_out, table)
    write_text(markdown, as_markdown(laid_out, note))
    write_text(latex, as_latex(laid_out, note))


@Accuracy.part(table="tables/published.csv", when=_has_published_counts)
def published_table(study: StoredStudy, table: Path) -> None:
    """Put the paper's counts beside the measured ones."""
    import polars as pl

    from leaklens.base.storage import ACCURACY, MODELS, write_csv
    from leaklens.studies.association import beside_published

    ours, models = ACCURACY.read(study.file(ACCURACY_FILE)), MODELS.read(study.file(MODELS_FILE))
    theirs = pl.read_csv(study.sources["published"][0].read_bytes(), infer_schema_length=None)
    write_csv(beside_published(ours, models, theirs, _paper_prompts(study)), table)


@Accuracy.part(table="tables/tuning.csv", when=_twins)
def tuning_table(study: StoredStudy, table: Path) -> None:
    """Set each tuned model beside the base that it was tuned from."""
    import polars as pl

    from leaklens.base.storage import write_csv
    from leaklens.studies.statistics import beside_base

    rows = []
    for task, model, base in _twins(study):
        both = [scores_by_prompt(study, task, name) for name in (model, base)]
        for row in beside_base(*both) if all(both) else []:
            rows.append({"task": task, "model": model, "base": base, **row})
    write_csv(pl.DataFrame(rows or {"task": [], "model": []}, infer_schema_length=None), table)
