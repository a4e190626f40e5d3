"""Scans of each shard, and the counts merged from them."""

from pathlib import Path

from leaklens.base.settings import content_key
from leaklens.config.counting import CountSettings, ScanSettings
from leaklens.pipeline.plan.corpora import shard_needs, shard_with_key, shards
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.pairs import load_pairs, pairs_file
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.versions import version_of

SCAN = "work/scan/{task}/{shard}-{key}.parquet"
AUTOMATON = "work/automata/{task}/{key}"
COUNTS = "counts/{task}.parquet"
SHARDS = "tables/shards/{task}.csv"
PASSAGES = "work/passages/{task}.parquet"


def scan(study: Study, task: str, shard: str) -> Job:
    return scan_of(study, task, study.config.tasks[task].corpus, shard)


def scan_of(study: Study, task: str, corpus: str, shard: str) -> Job:
    config, spec = study.config, study.config.tasks[task]
    file = shard_with_key(study, corpus, shard)
    settings = ScanSettings(
        kind=spec.kind_key,
        match=spec.match,
        spellings=spec.spellings,
        max_distance=config.max_distance,
        verbatim_pattern=spec.verbatim_pattern,
        reading=study.reading(corpus),
    )
    automaton_key = content_key(
        version_of("scan", spec.kind), study.key(load_pairs, task=task), settings
    )
    return Job(
        inputs={"pairs": pairs_file(study, task)},
        sources={"shard": file},
        settings={"settings": settings},
        options={
            "engine": config.engine,
            "cache": study.file(AUTOMATON, task=task, key=automaton_key),
        },
        version=version_of("scan", spec.kind),
        needs=shard_needs(file),
        personal=spec.personal,
    )


def scan_files(study: Study, task: str) -> dict[str, Path]:
    """By shard name. Shards with the same content share a scan, which then counts for each."""
    return {
        shard.name: study.keyed_file(SCAN, scan, task=task, shard=shard.key)
        for shard in shards(study, study.config.tasks[task].corpus)
    }


def merge_counts(study: Study, task: str) -> Job:
    spec, scans = study.config.tasks[task], scan_files(study, task)
    return Job(
        inputs={"pairs": pairs_file(study, task), "scans": list(scans.values())},
        settings={
            "settings": CountSettings(
                aes=study.config.aes, distance=spec.distance, overlap=spec.overlap
            ),
            "shard_names": list(scans),
            "reading": study.reading(spec.corpus),
            "note": study.config.corpus_note(spec.corpus),
            "private": spec.personal,
            "kind": spec.kind_key,
            "spellings": spec.spellings,
            "scrubbed": study.config.corpora[spec.corpus].scrub is not None,
            "match": spec.match,
        },
        options={"shard_paths": [shard.path for shard in shards(study, spec.corpus)]},
        personal=spec.personal,
    )


counts = merge_counts  # Its released name.


def published(study: Study) -> list[Path]:
    return [
        study.file(pattern, task=task)
        for task in study.config.tasks
        for pattern in (COUNTS, SHARDS)
    ]
