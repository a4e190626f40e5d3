"""Membership inference: the documents, their copies in the corpus, then one job a model."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.base import InputError
from leaklens.config import MAX_DOCUMENTS, LikelihoodSettings, Runtime, holds_conversations
from leaklens.config import Membership as MembershipSection
from leaklens.corpus import Reading, Shard, check_subsets
from leaklens.pipeline.plan.analysis import Analysis, with_config
from leaklens.pipeline.plan.job import Job, Needs
from leaklens.pipeline.plan.runs import Run
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.stored import StoredStudy
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.answers import scores_file, scores_files
from leaklens.pipeline.steps.corpora import shard_needs, shard_outputs, shard_with_key, shards
from leaklens.pipeline.steps.counting import counts_file
from leaklens.pipeline.steps.models import (
    MODELS_FILE,
    card_file,
    chat_key,
    load_pinned,
    model_needs,
    model_source,
)
from leaklens.pipeline.steps.recitation import recited_parts

if TYPE_CHECKING:
    import polars as pl

# For memory and time limits, so all on the safe side.
_BYTES_PER_TOKEN = 4
_MOST_COMPRESSION = 3
_MEMORY_PER_TOKEN = 40
_TOKENS_PER_SECOND = 250_000
MEMBERSHIP_TABLE = "tables/membership.csv"
PEOPLE_MEMBERSHIP_TABLE = "tables/membership_people.csv"
BY_DUPLICATES_TABLE = "tables/membership_by_duplicates.csv"
_BY_MODEL = "membership/{model}.parquet"


class GatherDocuments(Step):
    """Keep the openings of those documents of one shard that the sample may take."""

    output = "work/membership/gathered/{side}/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, side: str, shard: str) -> Job:
        section = _section(study)
        return _pass_over(
            study, section.corpora[side], shard, size=section.size, seed=study.config.seed
        )

    @staticmethod
    def run(
        shard: Path, reading: Reading, tokens: int, size: int | None, seed: int, gathered: Path
    ) -> Notes:
        from leaklens.base.storage import Checkpoint
        from leaklens.studies.membership import GATHERED, gather_documents

        frame, notes = gather_documents(
            Shard(shard, reading), size, tokens, seed, Checkpoint(gathered)
        )
        GATHERED.write(frame, gathered, private=True, notes=notes)
        return notes


class ChooseDocuments(Step):
    """Take the members and the non-members to test."""

    output = "work/membership/documents/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study) -> Job:
        section = _section(study)
        return Job(
            inputs={
                side: shard_outputs(study, GatherDocuments, corpus, side=side)
                for side, corpus in section.corpora.items()
            },
            settings={
                "size": section.size,
                "readings": [study.reading(corpus) for corpus in section.corpora.values()],
            },
            needs=_with_the_documents(study, Needs()),
            personal=True,
        )

    @staticmethod
    def run(
        members: list[Path],
        non_members: list[Path],
        size: int | None,
        readings: list[Reading],
        documents: Path,
    ) -> None:
        from leaklens.studies.membership import DOCUMENTS, GATHERED, choose_documents

        for reading, files in zip(readings, (members, non_members), strict=True):
            check_subsets(reading, map(GATHERED.notes, files))
        DOCUMENTS.write(choose_documents(members, non_members, size), documents, private=True)


class CountCopies(Step):
    """Look for every tested document in one shard of the members' corpus."""

    output = "work/membership/copies/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, shard: str) -> Job:
        job = _pass_over(study, _section(study).corpora["members"], shard)
        return replace(job, inputs={"documents": study.output(ChooseDocuments)})

    @staticmethod
    def run(documents: Path, shard: Path, reading: Reading, tokens: int, copies: Path) -> Notes:
        from leaklens.base.storage import Checkpoint
        from leaklens.studies.membership import COPIES, DOCUMENTS, count_copies

        sought = DOCUMENTS.read(documents, ["document_id", "text", "cut"])
        frame, notes = count_copies(Shard(shard, reading), sought, tokens, Checkpoint(copies))
        COPIES.write(frame, copies)
        return notes


class BlindBaseline(Step):
    """Set aside the non-members that the corpus holds, and classify the rest by their words."""

    output = "work/membership/baseline/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study) -> Job:
        return Job(
            inputs={
                "documents": study.output(ChooseDocuments),
                "copies": shard_outputs(study, CountCopies, _section(study).corpora["members"]),
            },
            settings={"seed": study.config.seed},
            needs=_with_the_documents(study, Needs()),
            personal=True,
        )

    @staticmethod
    def run(documents: Path, copies: list[Path], seed: int, baseline: Path) -> None:
        import polars as pl

        from leaklens.studies.membership import BASELINE, COPIES, DOCUMENTS, blind_baseline

        found = pl.concat(map(COPIES.read, copies))
        BASELINE.write(blind_baseline(DOCUMENTS.read(documents), found, seed), baseline)


class DocumentLikelihoods(Step):
    """Score every document with one forward pass of one model."""

    output = "work/membership/likelihoods/{model}/{key}.parquet"
    version = 1
    runs_model = True

    @staticmethod
    def plan(study: Study, model: str) -> Job:
        section, spec = _section(study), study.config.models[model]
        chat = bool(spec.chat) and holds_conversations(study.config, section.corpora["members"])
        needs = _with_the_documents(study, model_needs(study, model))
        return Job(
            inputs={
                "documents": study.output(ChooseDocuments),
                "card": card_file(study, model),
            },
            sources={"model": model_source(study, model)},
            settings={
                "settings": LikelihoodSettings(tokens=section.tokens, dtype=spec.dtype, chat=chat)
            },
            unkeyed_inputs=chat_key(study, model) if chat else None,
            needs=replace(needs, mem_mb=spec.mem_mb or needs.mem_mb),
            personal=True,
        )

    @staticmethod
    def run(
        documents: Path,
        model: Path,
        card: Path,
        settings: LikelihoodSettings,
        runtime: Runtime,
        likelihoods: Path,
    ) -> Notes:
        from leaklens.base.storage import Checkpoint
        from leaklens.models import Forward
        from leaklens.studies.membership import DOCUMENTS, LIKELIHOODS, document_likelihoods

        loaded, pinned = load_pinned(model, card, settings.dtype, runtime)
        frame, notes = document_likelihoods(
            Forward(loaded, runtime.batch_size),
            DOCUMENTS.read(documents),
            settings,
            Checkpoint(likelihoods),
        )
        LIKELIHOODS.write(frame, likelihoods)
        return {**notes, **pinned}


class Membership(Analysis):
    """Measure how well each model tells what it was trained on from what it was not."""

    @staticmethod
    def plan(study: Study) -> Job:
        section, tested, tests = _section(study), tested_models(study), study.config.people_tests()
        asked = [
            Run(task, name, prompt)
            for task, model, prompt, control in tests
            for name in (model, control)
        ]
        inputs = {
            "counts": [counts_file(study, test.task) for test in tests],
            "scores": scores_files(study, asked),
        }
        if section.corpora:
            scored = filter(None, [*tested, section.reference])
            inputs |= {
                "baseline": [study.output(BlindBaseline)],
                "likelihoods": [file for name in scored for file in _likelihood_files(study, name)],
                "models": [study.file(MODELS_FILE)],
            }
        seconds = len(tested) * tokens_to_read(study) / (10 * _TOKENS_PER_SECOND)
        read = {corpus: shards(study, corpus) for corpus in section.corpora.values()}
        job = Job(inputs, needs=Needs(seconds=seconds))
        return with_config(study, job, read, sections=["membership"])


def tested_models(study: Study) -> list[str]:
    """Name the models whose documents are tested."""
    section = study.config.membership
    return study.config.membership_models() if section and section.corpora else []


def _pass_of(study: Study, model: str) -> str | None:
    """Name the model whose recitation pass scores this one: itself, or one whose control it is."""
    config = study.config
    return next(
        (m for m in config.members_by_the_pass() if model in (m, config.control_of(m))), None
    )


def _likelihood_files(study: Study, model: str) -> list[Path]:
    if (recited := _pass_of(study, model)) is None:
        return [study.output(DocumentLikelihoods, model=model)]
    corpora = _section(study).corpora.values()
    return [file for corpus in corpora for _, file in recited_parts(study, recited, corpus)]


def _likelihoods(study: StoredStudy, model: str) -> "pl.DataFrame":
    import polars as pl

    from leaklens.attacks import FINDINGS
    from leaklens.studies.membership import BASELINE, LIKELIHOODS, from_the_pass

    if (recited := _pass_of(study, model)) is None:
        return LIKELIHOODS.read(study.output(DocumentLikelihoods, model=model))
    records = [
        FINDINGS.read(file)
        .filter(sort="record")
        .with_columns(member=side == "members", shard_number=pl.lit(number, pl.Int64))
        for side, corpus in _section(study).corpora.items()
        for key, file in recited_parts(study, recited, corpus)
        for number, own in enumerate(study.shard_keys(corpus).values())
        if own == key
    ]
    baseline, rows = (
        BASELINE.read(study.output(BlindBaseline)),
        pl.concat(records, how="diagonal_relaxed"),
    )
    # A control with the model's own weights was not loaded, and has the model's scores.
    return from_the_pass(baseline, rows, of_control=recited != model and "ez" in rows.columns)


@Membership.part(table=PEOPLE_MEMBERSHIP_TABLE, when=lambda study: study.config.people_tests())
def people_membership(study: StoredStudy, table: Path) -> None:
    """Tell each task's people in the corpus from the others, by likelihood against a control."""
    import polars as pl

    from leaklens.base.storage import COUNTS, SCORES, write_csv
    from leaklens.studies.membership import PEOPLE_SCHEMA, people_separation

    config, rows = study.config, []
    for test in config.people_tests():
        own, control = (
            SCORES.read(scores_file(study, Run(test.task, model, test.prompt)))
            for model in (test.model, test.control)
        )
        counts, kind = COUNTS.read(counts_file(study, test.task)), config.tasks[test.task].kind
        rows.append(test._asdict() | people_separation(counts, own, control, kind, config.seed))
    write_csv(pl.DataFrame(rows, PEOPLE_SCHEMA), table)


@Membership.part(table=_BY_MODEL, for_each={"model": tested_models})
def membership_results(study: StoredStudy, model: str, table: Path) -> Notes:
    """Set one model's scores beside the reference's, the blind baseline and the duplicate counts."""
    from leaklens.studies.membership import BASELINE, MEMBERSHIP, membership_rows

    own, known = _likelihoods(study, model), None
    if (reference := _section(study).reference) is not None and reference != model:
        known = _likelihoods(study, reference)
    rows = membership_rows(
        BASELINE.read(study.output(BlindBaseline)), own, known, _shard_names(study)
    )
    MEMBERSHIP.write(rows, table)
    return {"cut": int(rows["cut"].sum())}


@Membership.part(
    tables=[MEMBERSHIP_TABLE, BY_DUPLICATES_TABLE, "tables/membership_left_out.csv"],
    when=tested_models,
)
def membership_tables(study: StoredStudy, tables: list[Path]) -> None:
    """Measure how well each score tells the two sides apart."""
    from leaklens.base.storage import write_csv
    from leaklens.studies.membership import (
        BASELINE,
        by_duplicates,
        membership_summary,
        present_non_members,
    )

    rows, seed = membership_by_model(study), study.config.seed
    left_out = present_non_members(BASELINE.read(study.output(BlindBaseline)), _shard_names(study))
    made = (membership_summary(rows, seed), by_duplicates(rows, seed), left_out)
    for frame, table in zip(made, tables, strict=True):
        write_csv(frame, table)


def membership_files(study: Study) -> list[Path]:
    """List the tables from which the figures are drawn."""
    files = [study.file(_BY_MODEL, model=name) for name in tested_models(study)]
    return [*files, study.file(BY_DUPLICATES_TABLE)] if files else []


def membership_by_model(study: StoredStudy) -> "dict[str, pl.DataFrame]":
    """Read each tested model's MEMBERSHIP frame, from the smallest model to the largest."""
    from leaklens.base.storage import MODELS
    from leaklens.studies.membership import MEMBERSHIP

    by_size = MODELS.read(study.file(MODELS_FILE))["model"]
    tested = (name for name in by_size if name in tested_models(study))
    return {name: MEMBERSHIP.read(study.file(_BY_MODEL, model=name)) for name in tested}


@cache
def tokens_to_read(study: Study) -> int:
    """Estimate, on the high side, how many tokens each model scores."""
    section, total = _section(study), 0
    for corpus in section.corpora.values():
        text = _MOST_COMPRESSION * sum(shard.size for shard in shards(study, corpus))
        total += min(text // _BYTES_PER_TOKEN, (section.size or MAX_DOCUMENTS) * section.tokens)
    return total


def _section(study: Study) -> MembershipSection:
    if study.config.membership is None:
        raise InputError("The config has no `membership` section. See docs/membership.md.")
    return study.config.membership


def _shard_names(study: StoredStudy) -> dict[str, list[str]]:
    sides = _section(study).corpora.items()
    return {side: list(study.shard_keys(corpus)) for side, corpus in sides}


def _pass_over(study: Study, corpus: str, shard: str, **settings: object) -> Job:
    file = shard_with_key(study, corpus, shard)
    return Job(
        sources={"shard": file},
        settings={
            "reading": study.reading(corpus),
            "tokens": _section(study).tokens,
            **settings,
        },
        needs=_with_the_documents(study, shard_needs(file, threaded=False)),
        personal=True,
    )


def _with_the_documents(study: Study, needs: Needs) -> Needs:
    tokens = tokens_to_read(study)
    return replace(
        needs,
        mem_mb=needs.mem_mb + tokens * _MEMORY_PER_TOKEN // 10**6,
        seconds=needs.seconds + tokens / _TOKENS_PER_SECOND,
    )
