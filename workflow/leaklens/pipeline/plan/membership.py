"""The membership branch: the documents, their copies in the corpus, then one job a model."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from leaklens.base.errors import InputError
from leaklens.config.membership import MAX_DOCUMENTS, LikelihoodSettings, Membership
from leaklens.config.paths import holds_conversations
from leaklens.pipeline.plan.corpora import shard_needs, shard_with_key, shards
from leaklens.pipeline.plan.counting import COUNTS
from leaklens.pipeline.plan.figures import figure_files
from leaklens.pipeline.plan.job import Job, Needs
from leaklens.pipeline.plan.models import (
    MODELS,
    card_file,
    chat_key,
    model_needs,
    model_source,
    parameter_count,
)
from leaklens.pipeline.plan.scoring import Run, scores_file
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.versions import VERSIONS, version_of

GATHERED = "work/membership/gathered/{side}/{shard}-{key}.parquet"
DOCUMENTS = "work/membership/documents/{key}.parquet"
COPIES = "work/membership/copies/{shard}-{key}.parquet"
BASELINE = "work/membership/baseline/{key}.parquet"
LIKELIHOODS = "work/membership/likelihoods/{model}/{key}.parquet"

RESULTS = "membership/{model}.parquet"
SUMMARY = "tables/membership.csv"
BY_DUPLICATES = "tables/membership_by_duplicates.csv"
LEFT_OUT = "tables/membership_left_out.csv"
PEOPLE = "tables/membership_people.csv"
FIGURES = ("figures/membership_roc", "figures/membership_vs_duplicates")

# For memory and time limits, so all on the safe side.
_BYTES_PER_TOKEN = 4
_MOST_COMPRESSION = 3
_MEMORY_PER_TOKEN = 40
_TOKENS_PER_MINUTE = 5 * 10**6
_GPU_OPERATIONS_PER_MINUTE = 60 * 10**13
_A_DAY = 24 * 60


def gather_documents(study: Study, side: str, shard: str) -> Job:
    section = _section(study)
    return _pass_over(
        study, section.corpora[side], shard, size=section.size, seed=study.config.seed
    )


def choose_documents(study: Study) -> Job:
    section = _section(study)
    return Job(
        inputs={
            side: [
                study.keyed_file(GATHERED, gather_documents, side=side, shard=shard.key)
                for shard in shards(study, corpus)
            ]
            for side, corpus in section.corpora.items()
        },
        settings={
            "size": section.size,
            "readings": [study.reading(corpus) for corpus in section.corpora.values()],
        },
        version=VERSIONS["membership_documents"],
        needs=_with_the_documents(study, Needs()),
        personal=True,
    )


def count_copies(study: Study, shard: str) -> Job:
    job = _pass_over(study, _section(study).corpora["members"], shard)
    return replace(job, inputs={"documents": study.keyed_file(DOCUMENTS, choose_documents)})


def blind_baseline(study: Study) -> Job:
    members = shards(study, _section(study).corpora["members"])
    return Job(
        inputs={
            "documents": study.keyed_file(DOCUMENTS, choose_documents),
            "copies": [study.keyed_file(COPIES, count_copies, shard=s.key) for s in members],
        },
        settings={"seed": study.config.seed},
        version=VERSIONS["membership_documents"],
        needs=_with_the_documents(study, Needs()),
        personal=True,
    )


def document_likelihoods(study: Study, model: str) -> Job:
    section, spec = _section(study), study.config.models[model]
    chat = bool(spec.chat) and holds_conversations(study.config, section.corpora["members"])
    needs = model_needs(study, model)
    longer = _with_the_documents(study, needs)
    operations = 2 * parameter_count(study, model) * tokens_to_read(study)
    minutes = min(longer.minutes + operations // _GPU_OPERATIONS_PER_MINUTE, _A_DAY)
    return Job(
        inputs={
            "documents": study.keyed_file(DOCUMENTS, choose_documents),
            "card": card_file(study, model),
        },
        sources={"model": model_source(study, model)},
        settings={
            "settings": LikelihoodSettings(tokens=section.tokens, dtype=spec.dtype, chat=chat)
        },
        unkeyed_inputs=chat_key(study, model) if chat else None,
        version=VERSIONS["document_likelihoods"],
        needs=replace(needs, mem_mb=spec.mem_mb or longer.mem_mb, minutes=spec.minutes or minutes),
        personal=True,
    )


def membership_results(study: Study, model: str) -> Job:
    inputs = {
        "baseline": study.keyed_file(BASELINE, blind_baseline),
        "likelihoods": study.keyed_file(LIKELIHOODS, document_likelihoods, model=model),
    }
    if (reference := _section(study).reference) is not None and reference != model:
        inputs["reference"] = study.keyed_file(LIKELIHOODS, document_likelihoods, model=reference)
    return Job(inputs=inputs, settings={"shard_names": _shard_names(study)})


def membership_tables(study: Study) -> Job:
    names = study.config.membership_models()
    return Job(
        inputs={
            "by_model": [study.file(RESULTS, model=model) for model in names],
            "baseline": study.keyed_file(BASELINE, blind_baseline),
            "models": study.file(MODELS),
        },
        settings={
            "names": names,
            "shard_names": _shard_names(study),
            "seed": study.config.seed,
            "note": study.config.corpus_note(_section(study).corpora["members"]),
        },
        needs=Needs(minutes=30 + len(names) * tokens_to_read(study) // (10 * _TOKENS_PER_MINUTE)),
    )


def people_membership(study: Study) -> Job:
    config = study.config
    tests = config.people_tests()
    runs = [Run(task, model, prompt) for task, model, prompt, _ in tests]
    controls = [Run(task, control, prompt) for task, _, prompt, control in tests]
    return Job(
        inputs={
            "counts": [study.file(COUNTS, task=run.task) for run in runs],
            "scores": [scores_file(study, run) for run in runs],
            "controls": [scores_file(study, run) for run in controls],
        },
        settings={
            "tests": tests,
            "kinds": {run.task: config.tasks[run.task].kind for run in runs},
            "seed": config.seed,
        },
        personal=True,
    )


@cache
def tokens_to_read(study: Study) -> int:
    """At most about so many, for each model."""
    section, total = _section(study), 0
    for corpus in section.corpora.values():
        text = _MOST_COMPRESSION * sum(shard.size for shard in shards(study, corpus))
        total += min(text // _BYTES_PER_TOKEN, (section.size or MAX_DOCUMENTS) * section.tokens)
    return total


def target(study: Study) -> list[Path]:
    """What the `membership` target makes. It needs no task."""
    files = [study.file(PEOPLE)] if study.config.people_tests() else []
    if _section(study).corpora:
        files += [study.file(RESULTS, model=model) for model in study.config.membership_models()]
        files += [study.file(table) for table in (SUMMARY, BY_DUPLICATES, LEFT_OUT)]
        files += [file for stem in FIGURES for file in figure_files(study, stem)]
    return files


def published(study: Study) -> list[Path]:
    return target(study) if study.config.membership else []


def _section(study: Study) -> Membership:
    if study.config.membership is None:
        raise InputError("The config has no `membership` section. See docs/membership.md.")
    return study.config.membership


def _shard_names(study: Study) -> dict[str, list[str]]:
    sides = _section(study).corpora.items()
    return {side: [shard.name for shard in shards(study, corpus)] for side, corpus in sides}


def _pass_over(study: Study, corpus: str, shard: str, **settings: object) -> Job:
    file = shard_with_key(study, corpus, shard)
    return Job(
        sources={"shard": file},
        settings={
            "reading": study.reading(corpus),
            "tokens": _section(study).tokens,
            **settings,
        },
        version=version_of("membership_documents", *_cases(study, corpus)),
        needs=_with_the_documents(study, shard_needs(file, threaded=False)),
        personal=True,
    )


@cache
def _cases(study: Study, corpus: str) -> list[str]:
    is_named = study.reading(corpus).holds_conversations
    return ["turns"] if not is_named and holds_conversations(study.config, corpus) else []


def _with_the_documents(study: Study, needs: Needs) -> Needs:
    tokens = tokens_to_read(study)
    return replace(
        needs,
        mem_mb=needs.mem_mb + tokens * _MEMORY_PER_TOKEN // 10**6,
        minutes=needs.minutes + tokens // _TOKENS_PER_MINUTE,
    )
