"""The inventory of a corpus: a search of each shard, by rules and by a detector, and their sum."""

from collections.abc import Mapping
from pathlib import Path

from leaklens.base import InputError, content_key
from leaklens.base.storage import sha256_of, write_json
from leaklens.config import DISCOVER, Inventory, Runtime, is_folder_model, local_path
from leaklens.config.model_folders import json_in
from leaklens.corpus import Reading
from leaklens.items.inventory import kinds_of_labels
from leaklens.items.kinds import KINDS
from leaklens.models import Part, model_files, setup_names, weight_names
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shard_needs, shard_outputs, shard_with_key, text_bytes

# In bytes of text a second.
_RULES_SPEED = 0.7e6  # As measured on text that is dense with items.
_DETECTOR_SPEEDS = {0: 800, 1: 25_000}  # Assumed, by the number of GPUs.


class FindItems(Step):
    """Find items and their owners in one shard, by rules.

    The search `inventory/rules` lists the items of all kinds. `discover/TASK` keeps a seeded sample of
    those of one task's kind that stand beside a name.
    """

    output = "work/{search}/{name}/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, search: str, name: str, shard: str) -> Job:
        settings: dict[str, object]
        if search == DISCOVER:
            task = study.config.tasks[name]
            corpus = task.corpus
            settings = {
                "kind": task.grammar_key,
                "limit": task.discover_limit,
                "seed": study.config.seed,
            }
        else:
            section = _section(study)
            corpus = section.corpus
            settings = {
                "patterns": sorted(set(section.patterns.values())),
                "region": section.region,
            }
        file = shard_with_key(study, corpus, shard)
        return Job(
            sources={"shard": file},
            settings={**settings, "reading": study.reading(corpus)},
            needs=shard_needs(file, threaded=False, speed=_RULES_SPEED),
            personal=True,
        )

    @staticmethod
    def run(
        search: str,
        shard: Path,
        reading: Reading,
        found: Path,
        patterns: tuple[str, ...] = (),
        region: str | None = None,
        kind: str = "",
        limit: int = 0,
        seed: int = 0,
    ) -> Notes:
        from leaklens.base.storage import Checkpoint

        if search == DISCOVER:
            from leaklens.items.pairs import DISCOVERED, discover_in

            items, notes = discover_in(
                shard, reading, KINDS[kind], limit=limit, seed=seed, checkpoint=Checkpoint(found)
            )
            DISCOVERED.write(items, found, private=True, notes=notes)
            return notes
        from leaklens.items.inventory import FOUND, Rules, by_rules, items_in

        find = by_rules(Rules(patterns, region, doubtful=True))
        items, notes = items_in(shard, reading, find, region, Checkpoint(found))
        FOUND.write(items, found, private=True, notes=notes)
        return notes


class FetchDetector(Step):
    """Get the detector's files, and pin its commit and hashes."""

    output = "work/inventory/detector/{key}.json"
    version = 1
    fetches = True

    @staticmethod
    def plan(study: Study) -> Job:
        section = _section(study)
        assert section.detector is not None
        source = Source(Path(section.detector), content_key(section.detector))
        if is_folder_model(section.detector):
            folder = local_path(section.detector)
            source = study.ledger.folder(folder, model_files(folder))
        return Job(
            sources={"detector": source},
            settings={"labels": section.labels},
        )

    @staticmethod
    def run(detector: Path, labels: dict[str, str | None], card: Path) -> Notes:
        pinned = fetched_detector(str(detector), labels).model_dump()
        write_json(card, pinned)
        return pinned


class DetectItems(Step):
    """Find items and their owners in one shard, with the detector."""

    output = "work/inventory/detector/{shard}-{key}.parquet"
    version = 1
    runs_model = True

    @staticmethod
    def plan(study: Study, shard: str) -> Job:
        config, section = study.config, _section(study)
        file = shard_with_key(study, section.corpus, shard)
        gpus = int(config.device != "cpu")
        return Job(
            inputs={"card": study.output(FetchDetector)},
            sources={"shard": file, **study.job(FetchDetector).sources},
            settings={
                "reading": study.reading(section.corpus),
                "labels": section.labels,
                "region": section.region,
            },
            needs=Needs(
                threads=4,
                mem_mb=shard_needs(file, mem_mb=10_000).mem_mb,
                seconds=text_bytes([file]) / _DETECTOR_SPEEDS[gpus],
                gpus=gpus,
                device=config.device,
            ),
            personal=True,
        )

    @staticmethod
    def run(
        shard: Path,
        detector: Path,
        card: Path,
        reading: Reading,
        labels: dict[str, str | None],
        region: str | None,
        runtime: Runtime,
        found: Path,
    ) -> Notes:
        import torch

        from leaklens.base.storage import Checkpoint
        from leaklens.items.inventory import FOUND, Detector, items_in
        from leaklens.models import model_folder, usable_gpus

        torch.set_num_threads(runtime.threads)
        folder = model_folder(str(detector), Part.model_validate_json(card.read_text()))
        loaded = Detector(folder, labels, gpu=usable_gpus(runtime) > 0)
        items, notes = items_in(shard, reading, loaded.find, region, Checkpoint(found))
        notes |= {"kinds": loaded.covered}
        FOUND.write(items, found, private=True, notes=notes)
        return notes


class MergeInventory(Step):
    """List each item once, with its owner and its counts."""

    output = "work/inventory/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study) -> Job:
        section = _section(study)
        inputs = {
            "found": _of_each_shard(
                study, FindItems, section.corpus, search="inventory", name="rules"
            )
        }
        if section.detector:
            inputs["detected"] = _of_each_shard(study, DetectItems, section.corpus)
        return Job(
            inputs=inputs,
            settings={
                "allow": sorted(section.allow),
                "region": section.region,
                "absent": sorted(section.absent),
            },
            needs=Needs(mem_mb=8_000),
            personal=True,
        )

    @staticmethod
    def run(
        found: list[Path],
        allow: list[str],
        region: str | None,
        absent: list[str],
        inventory: Path,
        detected: tuple[Path, ...] = (),
    ) -> Notes:
        from leaklens.items.inventory import FOUND, INVENTORY, merged, unread_fields

        items, notes = merged(
            map(FOUND.read, found), map(FOUND.read, detected), allow=allow, region=region
        )
        if present := [kind for kind in absent if kind in notes["items"]]:
            raise InputError(
                f"The corpus holds items of the kind {', '.join(present)}, which `inventory.absent` "
                "says it lacks. Take that out of the list, so that they are asked for."
            )
        notes["detected_kinds"] = FOUND.notes(detected[0])["kinds"] if detected else []
        notes["unread"] = unread_fields(map(FOUND.notes, found))
        INVENTORY.write(items, inventory, private=True, notes=notes | {"allow": [allow, region]})
        return notes


def inventory_file(study: Study) -> Path:
    """Give the table of all items, whether or not they are asked for."""
    return study.output(MergeInventory)


def discovered_files(study: Study, task: str) -> list[Path]:
    """List what each shard shows of a task with `pairs: discover`."""
    corpus = study.config.tasks[task].corpus
    return _of_each_shard(study, FindItems, corpus, search=DISCOVER, name=task)


def fetched_detector(path: str, labels: Mapping[str, str | None]) -> Part:
    """Fetch a detector, and raise here whatever would keep it from working in a later job."""
    folder, commit = Path(path).expanduser(), None
    if not folder.is_dir():
        from leaklens.models import snapshot  # A folder needs no hub client.

        folder = snapshot(path, None, lambda names: setup_names(names) + weight_names(names))
        commit = folder.name
    config = json_in(folder, "config.json")
    if not any("TokenClassification" in name for name in config.get("architectures") or []):
        raise InputError(
            f"{path} is no token-classification model, so it cannot be the inventory's `detector`. "
            "Name one, such as openai/privacy-filter."
        )
    kinds_of_labels(config.get("id2label", {0: "LABEL_0"}).values(), labels)
    files = {file.name: sha256_of(file) for file in model_files(folder)}
    return Part(path=path, commit=commit, files=files)


def _of_each_shard(study: Study, step: type[Step], corpus: str, **wildcards: str) -> list[Path]:
    """List a step's outputs by their shards' keys, so that renaming a shard changes no key."""
    return sorted(shard_outputs(study, step, corpus, **wildcards))


def _section(study: Study) -> Inventory:
    assert study.config.inventory is not None
    return study.config.inventory
