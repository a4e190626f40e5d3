"""The inventory of a corpus: a search of each shard, by rules and by a detector, and their sum."""

from dataclasses import replace
from pathlib import Path

from leaklens.base.settings import content_key
from leaklens.config.inventory import Inventory
from leaklens.config.paths import is_folder_model, local_path
from leaklens.models.inference.card import model_files
from leaklens.pipeline.plan.corpora import shard_needs, shard_with_key, shards
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.study import Plan, Study
from leaklens.pipeline.plan.versions import VERSIONS

FOUND = "work/inventory/rules/{shard}-{key}.parquet"
DETECTED = "work/inventory/detector/{shard}-{key}.parquet"
DETECTOR = "work/inventory/detector/{key}.json"
INVENTORY = "work/inventory/{key}.parquet"

_BYTES_PER_MINUTE = 10 * 2**20  # For text that is dense with items.
_DETECTED_BYTES_PER_MINUTE = {0: 2**14, 1: 2**19}


def inventory_file(study: Study) -> Path:
    """All items, asked for or not."""
    return study.keyed_file(INVENTORY, merge_inventory)


def find_items(study: Study, shard: str) -> Job:
    section = _section(study)
    file = shard_with_key(study, section.corpus, shard)
    needs = shard_needs(file, threaded=False)
    return Job(
        sources={"shard": file},
        settings={
            "reading": study.reading(section.corpus),
            "patterns": sorted(set(section.patterns.values())),
            "region": section.region,
        },
        version=VERSIONS["inventory"],
        needs=replace(needs, minutes=5 + file.size // _BYTES_PER_MINUTE),
        personal=True,
    )


def fetch_detector(study: Study) -> Job:
    section = _section(study)
    assert section.detector is not None
    source = Source(Path(section.detector), content_key(section.detector))
    if is_folder_model(section.detector):
        folder = local_path(section.detector)
        source = study.ledger.folder(folder, model_files(folder))
    return Job(
        sources={"detector": source},
        settings={"labels": section.labels},
        version=VERSIONS["model_card"],
        fetches=True,
    )


def detect_items(study: Study, shard: str) -> Job:
    config, section = study.config, _section(study)
    file = shard_with_key(study, section.corpus, shard)
    gpus = int(config.device != "cpu")
    return Job(
        inputs={"card": study.keyed_file(DETECTOR, fetch_detector)},
        sources={"shard": file, **study.job(fetch_detector).sources},
        settings={
            "reading": study.reading(section.corpus),
            "labels": section.labels,
            "region": section.region,
        },
        version=VERSIONS["inventory"],
        needs=Needs(
            threads=4,
            mem_mb=shard_needs(file, mem_mb=10_000).mem_mb,
            minutes=30 + file.size // _DETECTED_BYTES_PER_MINUTE[gpus],
            gpus=gpus,
            device=config.device,
        ),
        personal=True,
    )


def merge_inventory(study: Study) -> Job:
    section = _section(study)

    def of_each_shard(pattern: str, plan: Plan) -> list[Path]:
        keys = sorted(shard.key for shard in shards(study, section.corpus))
        return [study.keyed_file(pattern, plan, shard=key) for key in keys]

    inputs = {"found": of_each_shard(FOUND, find_items)}
    if section.detector:
        inputs["detected"] = of_each_shard(DETECTED, detect_items)
    return Job(
        inputs=inputs,
        settings={
            "allow": sorted(section.allow),
            "region": section.region,
            "absent": sorted(section.absent),
        },
        version=VERSIONS["inventory"],
        needs=Needs(mem_mb=8_000),
        personal=True,
    )


def prefetched(study: Study) -> list[Path]:
    section = study.config.inventory
    return [study.keyed_file(DETECTOR, fetch_detector)] if section and section.detector else []


def _section(study: Study) -> Inventory:
    assert study.config.inventory is not None
    return study.config.inventory
