"""The tables and figures of verbatim memorization."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.pipeline.plan.analysis import Analysis, figure, with_config
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shards
from leaklens.pipeline.steps.memorization import Extract, memorization_section, sequences_file
from leaklens.pipeline.steps.models import MODELS_FILE
from leaklens.pipeline.steps.people import people_to_censor
from leaklens.report import MEMORIZATION_FAMILY, declared_figures

if TYPE_CHECKING:
    import polars as pl


MEMORIZATION_FILE = "memorization/{model}.parquet"
MEMORIZATION_TABLE = "tables/memorization.csv"


class Memorization(Analysis):
    """Total, fit and draw which sequences each model reproduces."""

    @staticmethod
    def plan(study: Study) -> Job:
        corpus = memorization_section(study).corpus
        inputs = {
            "sequences": [sequences_file(study)],
            "verdicts": [study.output(Extract, model=model) for model in _tested(study)],
            "models": [study.file(MODELS_FILE)],
        }
        job = Job({**inputs, "people": people_to_censor(study)})
        read = {corpus: shards(study, corpus)} if corpus else None
        return with_config(study, job, read, sections=["memorization"])


def memorization_files(study: Study, models: Iterable[str]) -> list[Path]:
    """List the tables that have these models' verdicts on each sequence."""
    return [study.file(MEMORIZATION_FILE, model=model) for model in models]


def _tested(study: Study) -> list[str]:
    return study.config.memorization_models()


def _figures(study: Study) -> list[str]:
    names = [
        name
        for name, (_, needs) in declared_figures(MEMORIZATION_FAMILY).items()
        if needs is None or getattr(study.config.memorization, needs, None)
    ]
    return figure(*(f"figures/memorization/{name}" for name in names))


@Memorization.part(table=MEMORIZATION_FILE, for_each={"model": _tested})
def memorization_results(study: StoredStudy, model: str, table: Path) -> None:
    """Set one model's verdicts beside the duplicate counts."""
    from leaklens.studies.memorization import MEMORIZATION, VERDICTS, memorization_rows

    verdicts = VERDICTS.read(study.output(Extract, model=model))
    MEMORIZATION.write(memorization_rows(verdicts, _sequences(study), _probabilities(study)), table)


@Memorization.part(
    summary=MEMORIZATION_TABLE,
    fits="tables/memorization_fits.csv",
    by_all="tables/memorized_by_all.csv",
    places="tables/memorization_sequences.csv",
    when=lambda study: study.config.memorization,
)
def memorization_tables(
    study: StoredStudy, summary: Path, fits: Path, by_all: Path, places: Path
) -> None:
    """Total and fit the shares, and list the sequences by their place."""
    from leaklens.base.storage import write_csv
    from leaklens.studies.memorization import (
        memorization_summary,
        reproduced_by_all,
        with_shard_names,
        with_texts,
    )

    corpus, sequences = memorization_section(study).corpus, sequences_file(study)
    study.settings["shard_names"] = names = list(study.shard_keys(corpus)) if corpus else []
    rows, placed = memorized_rows(study, _tested(study)), with_shard_names(_sequences(study), names)
    write_csv(memorization_summary(with_texts(rows, sequences)), summary)
    write_csv(_fits(study, rows), fits)
    write_csv(reproduced_by_all(rows, placed), by_all)
    write_csv(placed, places)


@Memorization.part(figures=_figures, when=lambda study: study.config.memorization)
def memorization_figures(study: StoredStudy, figures: list[Path]) -> None:
    """Draw the extractable share against size, duplicates, context and more."""
    from leaklens.base.storage import MODELS
    from leaklens.report.figures import Palette, Sheet, memorization_drawers
    from leaklens.studies.memorization import main_context

    section, rows = memorization_section(study), memorized_rows(study, _tested(study))
    palette = Palette(MODELS.read(study.file(MODELS_FILE)))
    note = section.corpus and study.config.corpus_note(section.corpus)
    after = f"after {main_context(rows)} tokens of context"
    fits, twins = _fits(study, rows), section.deduplicated_twins
    for name, draw in memorization_drawers(rows, fits, twins, _probabilities(study)).items():
        if (
            sheet := Sheet(figures, palette, note, style=study.config.figures).only(name, after)
        ).files:
            draw(sheet)


def memorized_rows(study: Study, models: list[str]) -> "pl.DataFrame":
    """Read these models' verdicts into one frame, with each model's size."""
    from leaklens.studies.memorization import read_rows

    return read_rows(models, memorization_files(study, models), study.file(MODELS_FILE))


def _sequences(study: Study) -> "pl.DataFrame":
    from leaklens.report import Censor
    from leaklens.studies.memorization import read_without_tokens

    listed = read_without_tokens(sequences_file(study))
    return Censor.for_people(people_to_censor(study)).column(listed, "subset")


def _fits(study: Study, rows: "pl.DataFrame") -> "pl.DataFrame":
    from leaklens.studies.memorization import fits

    config, section = study.config, memorization_section(study)
    left_out = [*section.deduplicated_twins.values(), *config.earlier_checkpoints()]
    # Carlini et al. had suffixes of 50 tokens, from a corpus that needed no caveat.
    has_caveat = section.corpus and config.corpus_note(section.corpus)
    return fits(rows, left_out, as_published=section.suffix_tokens == 50 and not has_caveat)


def _probabilities(study: Study) -> list[float]:
    soft = memorization_section(study).soft
    return sorted(set(soft.probabilities)) if soft else []
