"""Where each task's pairs come from."""

from pathlib import Path

from leaklens.config.table import TableReading
from leaklens.config.tasks import DISCOVER, PLANTED
from leaklens.plan import makers
from leaklens.plan.corpora import shard_needs, shard_with_key, shards
from leaklens.plan.job import Job
from leaklens.plan.sources import source
from leaklens.plan.study import Study
from leaklens.plan.versions import version_of

PAIRS = "work/pairs/{task}/{key}.parquet"
DISCOVERED = "work/discover/{task}/{shard}-{key}.parquet"


def pairs_file(study: Study, task: str) -> Path:
    return study.keyed_file(PAIRS, load_pairs, task=task)


def load_pairs(study: Study, task: str) -> Job:
    spec = study.config.tasks[task]
    settings: dict[str, object] = {"kind": spec.kind_key}
    if spec.exclude_domains:
        settings["exclude_domains"] = sorted(spec.exclude_domains)
    if spec.sample is not None:
        settings |= {"sample": spec.sample, "seed": study.config.seed}
    if spec.table != TableReading():
        settings["table"] = spec.table
    inputs, sources = {}, {}
    if spec.pairs == DISCOVER:
        settings |= {"limit": spec.discover_limit, "seed": study.config.seed}
        inputs["discovered"] = [
            study.keyed_file(DISCOVERED, discover, task=task, shard=key)
            for key in sorted(shard.key for shard in shards(study, spec.corpus))
        ]
    elif spec.pairs == PLANTED:
        sources["source"] = makers.PAIRS[PLANTED](study, task)
    else:
        sources["source"] = source(study, spec.pairs)
    return Job(
        inputs, sources, settings, version=version_of("pairs", spec.kind), personal=spec.personal
    )


def discover(study: Study, task: str, shard: str) -> Job:
    spec = study.config.tasks[task]
    file = shard_with_key(study, spec.corpus, shard)
    return Job(
        sources={"shard": file},
        settings={
            "kind": spec.grammar_key,
            "reading": study.config.reading(spec.corpus),
            "limit": spec.discover_limit,
            "seed": study.config.seed,
        },
        version=version_of("discover", spec.kind),
        needs=shard_needs(file, threaded=False),
        personal=True,
    )
