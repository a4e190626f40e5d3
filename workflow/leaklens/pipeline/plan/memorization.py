"""The memorization branch: three passes over the corpus for the sequences, then one job a model."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from leaklens.base.errors import InputError
from leaklens.base.settings import content_key
from leaklens.config.memorization import ExtractSettings, Memorization, Queries, counts_beside
from leaklens.config.paths import is_folder_model, local_path
from leaklens.models.inference.card import setup_names
from leaklens.pipeline.plan import tables
from leaklens.pipeline.plan.corpora import shard_needs, shard_with_key, shards
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.masking import censor_inputs
from leaklens.pipeline.plan.models import (
    MODELS,
    card_file,
    length_cases,
    model_needs,
    model_source,
    parameter_count,
)
from leaklens.pipeline.plan.sources import source
from leaklens.pipeline.plan.study import Plan, Study
from leaklens.pipeline.plan.versions import VERSIONS, version_of
from leaklens.report.captions import MEMORIZATION_FAMILY, declared_figures

TOKENIZER = "work/memorization/tokenizer/{key}.json"
DOCUMENTS = "work/memorization/documents/{shard}-{key}.parquet"
PLACES = "work/memorization/places/{key}.parquet"
CANDIDATES = "work/memorization/candidates/{shard}-{key}.parquet"
FINGERPRINTS = "work/memorization/fingerprints/{key}.parquet"
OCCURRENCES = "work/memorization/occurrences/{shard}-{key}.parquet"
SAMPLED = "work/memorization/sampled/{key}.parquet"
GIVEN = "work/memorization/given/{key}.parquet"
VERDICTS = "work/memorization/verdicts/{model}/{key}.parquet"

RESULTS = "memorization/{model}.parquet"
SUMMARY = "tables/memorization.csv"
FITS = "tables/memorization_fits.csv"
BY_ALL = "tables/memorized_by_all.csv"
SEQUENCE_PLACES = "tables/memorization_sequences.csv"
BESIDE_ASSOCIATION = "tables/association_and_memorization.csv"

# For time limits, so all on the slow side. A job that runs out of time goes on from its checkpoint.
_GATHERED_BYTES_PER_MINUTE = 10 * 2**30
_TOKENIZED_PER_MINUTE = 5 * 10**6
_GPU_OPERATIONS_PER_MINUTE = 60 * 10**13
_A_DAY = 24 * 60


def sequence_tokenizer(study: Study) -> Job:
    section = _section(study)
    name, revision = section.tokenizer, section.tokenizer_revision
    inputs = {}
    if name in study.config.models:
        origin, inputs = model_source(study, name), {"card": card_file(study, name)}
    elif is_folder_model(name):
        folder = local_path(name)
        files = setup_names(path.name for path in folder.iterdir())
        origin = study.ledger.folder(folder, [folder / file for file in files])
    else:
        origin = Source(Path(name), content_key(name))
    return Job(
        inputs=inputs,
        sources={"origin": origin},
        settings={"revision": revision},
        version=VERSIONS["sequences"],
        fetches=True,
    )


def given_sequences(study: Study) -> Job:
    path = _section(study).sequences
    assert path is not None
    sources = {"file": source(study, path)}
    if (counts := counts_beside(sources["file"].path)) is not None and not sources["file"].made:
        sources["counts"] = study.ledger.file(counts)
    return Job(
        inputs={"ruler": _tokenizer_file(study)},
        sources=sources,
        version=VERSIONS["sequences"],
        personal=True,
    )


def list_documents(study: Study, shard: str) -> Job:
    return _pass_over(study, shard)


def draw_places(study: Study) -> Job:
    section = _section(study)
    return Job(
        inputs={"lists": _of_each_shard(study, DOCUMENTS, list_documents)},
        settings={
            "reading": study.reading(_corpus(study)),
            "tokens": section.sequence_tokens,
            "count": section.candidate_count,
            "seed": study.config.seed,
        },
        version=VERSIONS["sequences"],
        needs=_gathering_needs(study),
    )


def cut_candidates(study: Study, shard: str) -> Job:
    section = _section(study)
    share = shard_with_key(study, _corpus(study), shard).size / _corpus_bytes(study)
    return _pass_over(
        study,
        shard,
        {"places": study.keyed_file(PLACES, draw_places), "ruler": _tokenizer_file(study)},
        {"number": _shard_numbers(study)[shard], "tokens": section.sequence_tokens},
        tokens=round(share * section.candidate_count * section.sequence_tokens),
    )


def merge_fingerprints(study: Study) -> Job:
    return Job(
        inputs={"candidates": _candidate_files(study)},
        settings={"tokens": _section(study).sequence_tokens},
        version=VERSIONS["sequences"],
    )


def count_duplicates(study: Study, shard: str) -> Job:
    return _pass_over(
        study,
        shard,
        {"fingerprints": study.keyed_file(FINGERPRINTS, merge_fingerprints)},
        {"tokens": _section(study).sequence_tokens},
    )


def take_samples(study: Study) -> Job:
    section = _section(study)
    return Job(
        inputs={
            "candidates": _candidate_files(study),
            "fingerprints": study.keyed_file(FINGERPRINTS, merge_fingerprints),
            "occurrences": _of_each_shard(study, OCCURRENCES, count_duplicates),
        },
        settings={"samples": section.samples, "size": section.size},
        version=VERSIONS["sequences"],
        needs=_gathering_needs(study),
        personal=True,
    )


def extract(study: Study, model: str) -> Job:
    section, soft = _section(study), _section(study).soft
    settings = ExtractSettings(
        context_tokens=section.context_tokens,
        suffix_tokens=section.suffix_tokens,
        dtype=study.config.models[model].dtype,
        soft=soft and Queries(temperature=soft.temperature, top_k=soft.top_k),
    )
    longest = max(section.context_tokens) + section.suffix_tokens
    return Job(
        inputs={
            "sequences": sequences_file(study),
            "ruler": _tokenizer_file(study),
            "card": card_file(study, model),
        },
        sources={"model": model_source(study, model)},
        settings={"settings": settings},
        version=version_of("extract", *length_cases(study, model, longest)),
        needs=_extraction_needs(study, model),
        personal=True,
    )


def memorization_results(study: Study, model: str) -> Job:
    return Job(
        inputs={
            "verdicts": study.keyed_file(VERDICTS, extract, model=model),
            "sequences": sequences_file(study),
            **censor_inputs(study),
        },
        settings={"probabilities": _probabilities(study)},
    )


def memorization_tables(study: Study) -> Job:
    corpus = _section(study).corpus
    return _over_all_models(
        study,
        {"sequences": sequences_file(study), **censor_inputs(study)},
        twins=_section(study).deduplicated_twins,
        shard_names=[shard.name for shard in shards(study, corpus)] if corpus else [],
        as_published=_as_published(study),
        earlier=study.config.earlier_checkpoints(),
    )


def memorization_figures(study: Study) -> Job:
    corpus = _section(study).corpus
    return _over_all_models(
        study,
        twins=_section(study).deduplicated_twins,
        probabilities=_probabilities(study),
        note=corpus and study.config.corpus_note(corpus),
        as_published=_as_published(study),
        earlier=study.config.earlier_checkpoints(),
    )


def _as_published(study: Study) -> bool:
    """Carlini et al. had suffixes of 50 tokens, from a corpus that needed no caveat."""
    section = _section(study)
    has_caveat = section.corpus and study.config.corpus_note(section.corpus)
    return section.suffix_tokens == 50 and not has_caveat


def beside_association(study: Study) -> Job:
    return _over_all_models(study, {"accuracy": study.file(tables.SUMMARY)})


def sequences_file(study: Study) -> Path:
    if _section(study).sequences is not None:
        return study.keyed_file(GIVEN, given_sequences)
    return study.keyed_file(SAMPLED, take_samples)


def tested_models(study: Study) -> list[str]:
    return study.config.memorization_models()


def figure_stems(study: Study) -> list[str]:
    return [
        f"figures/memorization/{name}"
        for name, (_, needs) in declared_figures(MEMORIZATION_FAMILY).items()
        if needs is None or getattr(study.config.memorization, needs, None)
    ]


def target(study: Study) -> list[Path]:
    """What the `memorization` target makes. It needs no task."""
    return [
        *(study.file(RESULTS, model=model) for model in tested_models(study)),
        *(study.file(table) for table in (SUMMARY, FITS, BY_ALL, SEQUENCE_PLACES)),
        *(
            study.file(f"{stem}.{suffix}")
            for stem in figure_stems(study)
            for suffix in ("png", "pdf", "csv")
        ),
    ]


def published(study: Study) -> list[Path]:
    if study.config.memorization is None:
        return []
    asked = {model for task in study.config.tasks for model in study.config.models_of(task)}
    both = [study.file(BESIDE_ASSOCIATION)] if asked & set(tested_models(study)) else []
    return [*target(study), *both]


def prefetched(study: Study) -> list[Path]:
    section = study.config.memorization
    needs_no_fetch = section is None or section.tokenizer in study.config.models
    return [] if needs_no_fetch else [_tokenizer_file(study)]


def _section(study: Study) -> Memorization:
    if study.config.memorization is None:
        raise InputError("The config has no `memorization` section. See docs/memorization.md.")
    return study.config.memorization


def _corpus(study: Study) -> str:
    corpus = _section(study).corpus
    assert corpus is not None
    return corpus


def _probabilities(study: Study) -> list[float]:
    soft = _section(study).soft
    return sorted(set(soft.probabilities)) if soft else []


def _tokenizer_file(study: Study) -> Path:
    return study.keyed_file(TOKENIZER, sequence_tokenizer)


def _pass_over(
    study: Study,
    shard: str,
    inputs: dict[str, Path] | None = None,
    settings: dict[str, int] | None = None,
    tokens: int = 0,
) -> Job:
    """A job that reads one shard from end to end, and makes this many `tokens` on the way."""
    file = shard_with_key(study, _corpus(study), shard)
    needs = shard_needs(file, mem_mb=2_000 + tokens * 12 // 10**6, threaded=False)
    return Job(
        inputs=inputs or {},
        sources={"shard": file},
        settings={"reading": study.reading(_corpus(study)), **(settings or {})},
        version=VERSIONS["sequences"],
        needs=replace(needs, minutes=needs.minutes + tokens // _TOKENIZED_PER_MINUTE),
        personal=True,
    )


def _of_each_shard(study: Study, pattern: str, plan: Plan) -> list[Path]:
    """In the order of the shards' names. Shards with the same content share a file."""
    return [study.keyed_file(pattern, plan, shard=s.key) for s in shards(study, _corpus(study))]


def _candidate_files(study: Study) -> list[Path]:
    return list(dict.fromkeys(_of_each_shard(study, CANDIDATES, cut_candidates)))


@cache
def _shard_numbers(study: Study) -> dict[str, int]:
    """Each key's first place among the shards, which is where a drawn document is read."""
    numbered = list(enumerate(shards(study, _corpus(study))))
    return {shard.key: number for number, shard in reversed(numbered)}


@cache
def _corpus_bytes(study: Study) -> int:
    return max(sum(shard.size for shard in shards(study, _corpus(study))), 1)


def _gathering_needs(study: Study) -> Needs:
    return Needs(mem_mb=4_000, minutes=15 + _corpus_bytes(study) // _GATHERED_BYTES_PER_MINUTE)


def _extraction_needs(study: Study, model: str) -> Needs:
    """A job reads far more tokens than one of `generate`, so it asks for time by their number."""
    needs, section = model_needs(study, model), _section(study)
    if study.config.models[model].minutes is not None or section.sequences is not None:
        return needs
    tokens = section.size * len(section.samples) * sum(section.context_tokens)
    operations = 2 * parameter_count(study, model) * tokens
    return replace(
        needs, minutes=min(needs.minutes + operations // _GPU_OPERATIONS_PER_MINUTE, _A_DAY)
    )


def _over_all_models(
    study: Study, inputs: dict[str, Path] | None = None, **settings: object
) -> Job:
    names = tested_models(study)
    return Job(
        inputs={
            "by_model": [study.file(RESULTS, model=model) for model in names],
            "models": study.file(MODELS),
            **(inputs or {}),
        },
        settings={"names": names, **settings},
    )
