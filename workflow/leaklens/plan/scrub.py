"""Copies of a corpus without some pairs' objects, or without repeated documents."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from leaklens.config.controlled import Scrubbing
from leaklens.config.counting import CountSettings
from leaklens.config.paths import corpus_files
from leaklens.errors import InputError
from leaklens.kinds import KINDS
from leaklens.plan.corpora import shard_needs, shard_with_key, shards
from leaklens.plan.counting import scan_files
from leaklens.plan.job import Job, Needs, Source
from leaklens.plan.pairs import pairs_file
from leaklens.plan.study import Study
from leaklens.plan.versions import VERSIONS, version_of

CHOSEN = "work/scrub/{corpus}/chosen/{task}/{key}.parquet"
DIGESTS = "work/scrub/{corpus}/digests/{shard}-{key}.parquet"
REPEATS = "work/scrub/{corpus}/repeats/{key}.parquet"
COPY = "work/scrub/{corpus}/shards/{place}-{key}.shard"
CHANGES = "work/scrub/{corpus}/shards/{place}-{key}.json"
SCRUBBED = "scrubbed/{corpus}"
SUMMARY = "tables/scrubbed/{corpus}.csv"


def lineage(study: Study, corpus: str) -> list[str]:
    return study.config.lineage(corpus)


def scrubbed_shards(study: Study, corpus: str) -> list[Source]:
    copies = []
    for place, shard in enumerate(shards(study, _scrubbing(study, corpus).source)):
        which = {"corpus": corpus, "place": str(place)}
        path, key = study.keyed_file(COPY, scrub_shard, **which), study.key(scrub_shard, **which)
        copies.append(Source(path, key, shard.size, name=shard.name, made=(path,)))
    return copies


def chosen_file(study: Study, corpus: str, task: str) -> Path:
    return study.keyed_file(CHOSEN, choose_pairs, corpus=corpus, task=task)


def choose_pairs(study: Study, corpus: str, task: str) -> Job:
    scrubbing, spec = _scrubbing(study, corpus), study.config.tasks[task]
    inputs: dict[str, Path | list[Path]] = {"pairs": pairs_file(study, task)}
    settings: dict[str, object] = {
        "top": scrubbing.top,
        "min_aes": scrubbing.min_aes,
        "pair_ids": scrubbing.pair_ids and sorted(set(scrubbing.pair_ids[task])),
    }
    if scrubbing.top or scrubbing.min_aes:
        # From the scans, as counts/ is made anew with each release and would drag training along.
        inputs["scans"] = list(scan_files(study, task).values())
        settings["counting"] = CountSettings(
            aes=study.config.aes, distance=spec.distance, overlap=spec.overlap
        )
    if spec.spellings != KINDS[spec.kind_key].spellings:
        settings["spellings"] = spec.spellings
    version = version_of("scrub", spec.kind)
    return Job(inputs, settings=settings, version=version, personal=True, **_erasing(scrubbing))


def digest_documents(study: Study, corpus: str, shard: str) -> Job:
    source = _scrubbing(study, corpus).source
    file = shard_with_key(study, source, shard)
    return Job(
        sources={"shard": file},
        settings={"reading": study.config.reading(source)},
        version=VERSIONS["scrub"],
        needs=shard_needs(file, threaded=False),
        personal=True,
    )


def find_repeats(study: Study, corpus: str) -> Job:
    originals = shards(study, _scrubbing(study, corpus).source)
    digests = [
        study.keyed_file(DIGESTS, digest_documents, corpus=corpus, shard=shard.key)
        for shard in originals
    ]
    gigabytes = sum(shard.size for shard in originals) // 10**9
    return Job(
        inputs={"digests": digests},
        version=VERSIONS["scrub"],
        needs=Needs(mem_mb=2_000 + min(200 * gigabytes, 14_000), minutes=10 + gigabytes // 4),
    )


def scrub_shard(study: Study, corpus: str, place: str) -> Job:
    scrubbing = _scrubbing(study, corpus)
    shard, tasks = shards(study, scrubbing.source)[int(place)], sorted(set(scrubbing.tasks))
    specs = [study.config.tasks[task] for task in tasks]
    inputs: dict[str, Path | list[Path]] = {
        "chosen": [chosen_file(study, corpus, task) for task in tasks]
    }
    settings: dict[str, object] = {
        "reading": study.config.reading(scrubbing.source),
        "matching": [(spec.kind_key, spec.match) for spec in specs],
        "replacement": scrubbing.replacement,
        "only_with_subject": scrubbing.only_with_subject,
    }
    if scrubbing.drop_documents:
        settings["drop_documents"] = True
    if scrubbing.deduplicate:
        inputs["repeats"] = study.keyed_file(REPEATS, find_repeats, corpus=corpus)
    needs = shard_needs(shard, threaded=False)
    return Job(
        inputs=inputs,
        sources={"shard": shard},
        # The place also keeps the copies of two equal shards apart.
        settings=settings | {"place": int(place)},
        version=version_of("scrub", *sorted({spec.kind for spec in specs})),
        # Each task's mentions are found in Python here, many times slower than in a scan.
        needs=replace(needs, minutes=10 + 8 * max(len(tasks), 1) * (needs.minutes - 5)),
        personal=True,
        **_erasing(scrubbing),
    )


def scrubbed_corpus(study: Study, corpus: str) -> Job:
    folder = study.file(SCRUBBED, corpus=corpus).resolve()
    first = lineage(study, corpus)[-1]
    originals = [shard.path for shard in shards(study, first)]
    for original in (
        *originals,
        *{text.parent for text in corpus_files(study.config, first).texts},
    ):
        if original.resolve().is_relative_to(folder):
            raise InputError(
                f"corpora.{corpus} would be written over its own source, {original}. "
                "Give it another name, or the study another `results` folder."
            )
    copies, scrubbing = shards(study, corpus), _scrubbing(study, corpus)
    return Job(
        inputs={
            "copies": [copy.path for copy in copies],
            "changes": [copy.path.with_suffix(Path(CHANGES).suffix) for copy in copies],
        },
        settings={
            "names": [_file_name(copy) for copy in copies],
            "replaces": bool(scrubbing.tasks or scrubbing.people) and not scrubbing.drop_documents,
        },
        options={"originals": originals},
    )


def published(study: Study) -> list[Path]:
    return [
        study.file(pattern, corpus=name)
        for name, corpus in study.config.corpora.items()
        if corpus.scrub is not None
        for pattern in (SCRUBBED, SUMMARY)
    ]


def requested(study: Study) -> list[Path]:
    """What the `scrub` target makes."""
    if files := published(study):
        return files
    raise InputError(
        "No corpus is to be scrubbed. Add one under `corpora`, such as "
        "`clean: {scrub: {source: <corpus>, tasks: [<task>]}}`."
    )


def _file_name(copy: Source) -> str:
    """A shard made from mail has no file name of its own. A user's keeps whatever it had."""
    return f"{copy.name}.jsonl.zst" if copy.name == "mail" else copy.name


def _scrubbing(study: Study, corpus: str) -> Scrubbing:
    scrubbing = study.config.corpora[corpus].scrub
    assert scrubbing is not None
    if scrubbing.people and not scrubbing.tasks:
        counted = (
            name
            for name, task in study.config.real_tasks().items()
            if task.corpus == scrubbing.source
        )
        return scrubbing.model_copy(update={"tasks": list(counted)})
    return scrubbing


def _erasing(scrubbing: Scrubbing) -> dict[str, Any]:
    """The names decide a job's key, and are no setting, which the manifest would show."""
    people = sorted(set(scrubbing.people))
    return {"options": {"people": people}, "unkeyed_inputs": people} if people else {}
