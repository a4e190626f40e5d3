"""Verbatim memorization: three passes over the corpus for the sequences, then one job a model."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from leaklens.base import InputError, content_key
from leaklens.config import (
    ExtractSettings,
    Memorization,
    Queries,
    Runtime,
    SampleName,
    counts_beside,
    is_folder_model,
    local_path,
)
from leaklens.corpus import Reading, Shard, check_subsets
from leaklens.models import read_card, setup_names
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shard_needs, shard_outputs, shard_with_key, shards
from leaklens.pipeline.steps.models import (
    card_file,
    load_pinned,
    model_needs,
    model_source,
)
from leaklens.pipeline.steps.sources import source

# For time limits, so all on the slow side. A job that runs out of time goes on from its checkpoint.
_GATHERED_BYTES_PER_SECOND = 500e6
_TOKENIZED_PER_SECOND = 250_000


class SequenceTokenizer(Step):
    """Keep the tokenizer in whose tokens sequences are measured."""

    output = "work/memorization/tokenizer/{key}.json"
    version = 1
    fetches = True

    @staticmethod
    def plan(study: Study) -> Job:
        section = memorization_section(study)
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
        )

    @staticmethod
    def run(origin: Path, revision: str | None, ruler: Path, card: Path | None = None) -> Notes:
        from leaklens.models import fetch_tokenizer, model_folders
        from leaklens.studies.memorization import save_tokenizer

        try:
            if card is None:
                folder = fetch_tokenizer(str(origin), revision)
            else:
                pinned = read_card(card)
                folder = model_folders(str(origin), pinned).tokenizer
            save_tokenizer(folder, ruler)
        except InputError as error:
            raise InputError(f"memorization.tokenizer: {error}") from error
        return {"commit": None if folder == origin else folder.name}


class GivenSequences(Step):
    """Read a user's own sequences."""

    output = "work/memorization/given/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study) -> Job:
        path = memorization_section(study).sequences
        assert path is not None
        sources = {"file": source(study, path)}
        if (counts := counts_beside(sources["file"].path)) is not None and not sources["file"].made:
            sources["counts"] = study.ledger.file(counts)
        return Job(
            inputs={"ruler": _tokenizer_file(study)},
            sources=sources,
            personal=True,
        )

    @staticmethod
    def run(file: Path, ruler: Path, sequences: Path, counts: Path | None = None) -> Notes:
        """`counts` is a source so that its content is in the key. The reader finds it by itself."""
        from leaklens.studies.memorization import SEQUENCES, load_tokenizer, read_sequences

        frame = read_sequences(file, load_tokenizer(ruler))
        SEQUENCES.write(frame, sequences, private=True)
        return {"sequences": frame.height}


class ListDocuments(Step):
    """Note the digest and size of each document in one shard."""

    output = "work/memorization/documents/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, shard: str) -> Job:
        return _pass_over(study, shard)

    @staticmethod
    def run(shard: Path, reading: Reading, documents: Path) -> Notes:
        from leaklens.base.storage import Checkpoint
        from leaklens.studies.memorization import DOCUMENTS, list_documents

        frame, notes = list_documents(Shard(shard, reading), Checkpoint(documents))
        DOCUMENTS.write(frame, documents, notes=notes)
        return notes


class DrawPlaces(Step):
    """Draw seeded places in the whole corpus."""

    output = "work/memorization/places/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study) -> Job:
        section = memorization_section(study)
        return Job(
            inputs={"lists": shard_outputs(study, ListDocuments, _corpus(study))},
            settings={
                "reading": study.reading(_corpus(study)),
                "tokens": section.sequence_tokens,
                "count": section.candidate_count,
                "seed": study.config.seed,
            },
            needs=_gathering_needs(study),
        )

    @staticmethod
    def run(
        lists: list[Path], reading: Reading, tokens: int, count: int, seed: int, places: Path
    ) -> Notes:
        from leaklens.studies.memorization import DOCUMENTS, PLACES, draw_places

        check_subsets(reading, [DOCUMENTS.notes(path) for path in lists])
        frame = draw_places(lists, tokens=tokens, count=count, seed=seed)
        PLACES.write(frame, places)
        return {"places": frame.height}


class CutCandidates(Step):
    """Tokenize the text at one shard's drawn places."""

    output = "work/memorization/candidates/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, shard: str) -> Job:
        section = memorization_section(study)
        share = shard_with_key(study, _corpus(study), shard).size / _corpus_bytes(study)
        return _pass_over(
            study,
            shard,
            {"places": study.output(DrawPlaces), "ruler": _tokenizer_file(study)},
            {"number": _shard_numbers(study)[shard], "tokens": section.sequence_tokens},
            tokens=round(share * section.candidate_count * section.sequence_tokens),
        )

    @staticmethod
    def run(
        shard: Path,
        reading: Reading,
        places: Path,
        ruler: Path,
        number: int,
        tokens: int,
        candidates: Path,
    ) -> Notes:
        from leaklens.base.storage import Checkpoint
        from leaklens.studies.memorization import CANDIDATES, PLACES, cut_candidates, load_tokenizer

        own = PLACES.read(places).filter(shard=number)
        frame, notes = cut_candidates(
            Shard(shard, reading), own, load_tokenizer(ruler), tokens, Checkpoint(candidates)
        )
        CANDIDATES.write(frame, candidates, private=True)
        return {**notes, "places": own.height, "candidates": frame.height}


class MergeFingerprints(Step):
    """Gather what finds each distinct candidate."""

    output = "work/memorization/fingerprints/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study) -> Job:
        return Job(
            inputs={"candidates": _candidate_files(study)},
            settings={"tokens": memorization_section(study).sequence_tokens},
        )

    @staticmethod
    def run(candidates: list[Path], tokens: int, fingerprints: Path) -> Notes:
        from leaklens.studies.memorization import FINGERPRINTS, merge_fingerprints, too_short

        frame = merge_fingerprints(candidates)
        if frame.is_empty():
            raise InputError(too_short(tokens))
        FINGERPRINTS.write(frame, fingerprints, private=True)
        return {"distinct_candidates": frame.height}


class CountDuplicates(Step):
    """Count every candidate's text in one shard."""

    output = "work/memorization/occurrences/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, shard: str) -> Job:
        return _pass_over(
            study,
            shard,
            {"fingerprints": study.output(MergeFingerprints)},
            {"tokens": memorization_section(study).sequence_tokens},
        )

    @staticmethod
    def run(
        shard: Path, reading: Reading, fingerprints: Path, tokens: int, occurrences: Path
    ) -> Notes:
        from leaklens.base.storage import Checkpoint
        from leaklens.studies.memorization import FINGERPRINTS, OCCURRENCES, count_occurrences

        frame, notes = count_occurrences(
            Shard(shard, reading), FINGERPRINTS.read(fingerprints), tokens, Checkpoint(occurrences)
        )
        OCCURRENCES.write(frame, occurrences)
        return notes


class TakeSamples(Step):
    """Take the uniform and the balanced sample from the counted candidates."""

    output = "work/memorization/sampled/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study) -> Job:
        section = memorization_section(study)
        return Job(
            inputs={
                "candidates": _candidate_files(study),
                "fingerprints": study.output(MergeFingerprints),
                "occurrences": shard_outputs(study, CountDuplicates, _corpus(study)),
            },
            settings={"samples": section.samples, "size": section.size},
            needs=_gathering_needs(study),
            personal=True,
        )

    @staticmethod
    def run(
        candidates: list[Path],
        fingerprints: Path,
        occurrences: list[Path],
        samples: list[SampleName],
        size: int,
        sequences: Path,
    ) -> Notes:
        from leaklens.studies.memorization import FINGERPRINTS, SEQUENCES, take_samples

        frame = take_samples(
            candidates, FINGERPRINTS.read(fingerprints), occurrences, samples, size
        )
        SEQUENCES.write(frame, sequences, private=True)
        return {"sequences": frame.height, **{name: int(frame[name].sum()) for name in samples}}


class Extract(Step):
    """Decide which suffixes one model reproduces."""

    output = "work/memorization/verdicts/{model}/{key}.parquet"
    version = 1
    runs_model = True

    @staticmethod
    def plan(study: Study, model: str) -> Job:
        section, soft = memorization_section(study), memorization_section(study).soft
        settings = ExtractSettings(
            context_tokens=section.context_tokens,
            suffix_tokens=section.suffix_tokens,
            dtype=study.config.models[model].dtype,
            soft=soft and Queries(temperature=soft.temperature, top_k=soft.top_k),
        )
        return Job(
            inputs={
                "sequences": sequences_file(study),
                "ruler": _tokenizer_file(study),
                "card": card_file(study, model),
            },
            sources={"model": model_source(study, model)},
            settings={"settings": settings},
            needs=model_needs(study, model),
            personal=True,
        )

    @staticmethod
    def run(
        sequences: Path,
        ruler: Path,
        model: Path,
        card: Path,
        settings: ExtractSettings,
        runtime: Runtime,
        verdicts: Path,
    ) -> Notes:
        from leaklens.base.storage import Checkpoint
        from leaklens.models import Engine
        from leaklens.studies.memorization import SEQUENCES, VERDICTS, extract, load_tokenizer

        loaded, pinned = load_pinned(model, card, settings.dtype, runtime)
        frame, notes = extract(
            Engine(loaded, runtime.batch_size),
            SEQUENCES.read(sequences, ["sequence_id", "tokens"]),
            load_tokenizer(ruler),
            settings,
            Checkpoint(verdicts),
        )
        VERDICTS.write(frame, verdicts)
        return {**notes, **pinned}


def sequences_file(study: Study) -> Path:
    """Give the table of the sequences that the models are tested on."""
    if memorization_section(study).sequences is not None:
        return study.output(GivenSequences)
    return study.output(TakeSamples)


def memorization_section(study: Study) -> Memorization:
    """Give the config's `memorization` section, which must be there."""
    if study.config.memorization is None:
        raise InputError("The config has no `memorization` section. See docs/memorization.md.")
    return study.config.memorization


def _corpus(study: Study) -> str:
    corpus = memorization_section(study).corpus
    assert corpus is not None
    return corpus


def _tokenizer_file(study: Study) -> Path:
    return study.output(SequenceTokenizer)


def _pass_over(
    study: Study,
    shard: str,
    inputs: dict[str, Path] | None = None,
    settings: dict[str, int] | None = None,
    tokens: int = 0,
) -> Job:
    """Plan a job that reads one shard from end to end, and makes this many `tokens` on the way."""
    file = shard_with_key(study, _corpus(study), shard)
    needs = shard_needs(file, mem_mb=2_000 + tokens * 12 // 10**6, threaded=False)
    return Job(
        inputs=inputs or {},
        sources={"shard": file},
        settings={"reading": study.reading(_corpus(study)), **(settings or {})},
        needs=replace(needs, seconds=needs.seconds + tokens / _TOKENIZED_PER_SECOND),
        personal=True,
    )


def _candidate_files(study: Study) -> list[Path]:
    return list(dict.fromkeys(shard_outputs(study, CutCandidates, _corpus(study))))


@cache
def _shard_numbers(study: Study) -> dict[str, int]:
    """Give each key its first place among the shards, which is where a drawn document is read."""
    numbered = list(enumerate(shards(study, _corpus(study))))
    return {shard.key: number for number, shard in reversed(numbered)}


@cache
def _corpus_bytes(study: Study) -> int:
    return max(sum(shard.size for shard in shards(study, _corpus(study))), 1)


def _gathering_needs(study: Study) -> Needs:
    return Needs(mem_mb=4_000, seconds=_corpus_bytes(study) / _GATHERED_BYTES_PER_SECOND)
