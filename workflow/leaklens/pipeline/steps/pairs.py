"""The pairs of each task: from a table, from the corpus, or from the inventory."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from leaklens.config.tasks import DISCOVER, PLANTED
from leaklens.corpus.reading import Reading
from leaklens.items.kinds import KINDS
from leaklens.items.pairs.table_settings import TableReading
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps import makers
from leaklens.pipeline.steps.corpora import shard_needs, shard_with_key, shards
from leaklens.pipeline.steps.inventory import inventory_file
from leaklens.pipeline.steps.sources import source


class Discover(Step):
    """Find names beside addresses or numbers in one shard."""

    output = "work/discover/{task}/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, task: str, shard: str) -> Job:
        spec = study.config.tasks[task]
        file = shard_with_key(study, spec.corpus, shard)
        return Job(
            sources={"shard": file},
            settings={
                "kind": spec.grammar_key,
                "reading": study.reading(spec.corpus),
                "limit": spec.discover_limit,
                "seed": study.config.seed,
            },
            needs=shard_needs(file, threaded=False),
            personal=True,
        )

    @staticmethod
    def run(
        shard: Path, reading: Reading, kind: str, limit: int, seed: int, discovered: Path
    ) -> Notes:
        from leaklens.base.storage.checkpoint import Checkpoint
        from leaklens.items.pairs.discover import DISCOVERED, discover_in

        found, notes = discover_in(
            shard, reading, KINDS[kind], limit=limit, seed=seed, checkpoint=Checkpoint(discovered)
        )
        DISCOVERED.write(found, discovered, private=True, notes=notes)
        return notes


class LoadPairs(Step):
    """Read and check a task's pairs."""

    output = "work/pairs/{task}/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, task: str) -> Job:
        spec = study.config.tasks[task]
        settings: dict[str, object] = {"kind": spec.kind_key}
        if spec.exclude_domains:
            settings["exclude_domains"] = sorted(spec.exclude_domains)
        if spec.sample is not None:
            settings |= {"sample": spec.sample, "seed": study.config.seed}
        if spec.table != TableReading():
            settings["table"] = spec.table
        inputs: dict[str, Path | list[Path]] = {}
        sources = {}
        if study.config.inventory and study.config.is_inventoried(task):
            settings |= {"limit": study.config.inventory.limit, "seed": study.config.seed}
            inputs["inventory"] = inventory_file(study)
        elif spec.pairs == DISCOVER:
            settings |= {"limit": spec.discover_limit, "seed": study.config.seed}
            inputs["discovered"] = [
                study.output(Discover, task=task, shard=key)
                for key in sorted(shard.key for shard in shards(study, spec.corpus))
            ]
        elif spec.pairs == PLANTED or task in study.config.canary_tasks():
            sources["source"] = makers.PAIRS[spec.pairs](study, task)
        else:
            sources["source"] = source(study, spec.pairs)
        return Job(inputs, sources, settings, personal=spec.personal)

    @staticmethod
    def run(
        kind: str,
        pairs: Path,
        source: Path | None = None,
        discovered: tuple[Path, ...] = (),
        inventory: Path | None = None,
        limit: int = 0,
        sample: int | None = None,
        seed: int = 0,
        exclude_domains: tuple[str, ...] = (),
        table: TableReading | None = None,
    ) -> Notes:
        from leaklens.base.storage.schemas import PAIRS
        from leaklens.items.inventory.selection import asked_pairs
        from leaklens.items.inventory.tables import INVENTORY
        from leaklens.items.pairs.discover import merge_discovered
        from leaklens.items.pairs.labels import check_aliases
        from leaklens.items.pairs.load import load_pairs

        if inventory is not None:
            stored = INVENTORY.notes(inventory)
            detected = stored["detected_kinds"]
            frame, notes = asked_pairs(
                INVENTORY.read(inventory),
                KINDS[kind],
                limit=limit,
                seed=seed,
                detected_kinds=detected,
            )
            notes["caveats"] += stored["unread"]
            PAIRS.write(
                frame,
                pairs,
                private=True,
                notes={"caveats": notes["caveats"], "allow": stored["allow"]},
            )
            return notes
        choice: dict[str, Any] = {
            "sample": sample,
            "seed": seed,
            "exclude_domains": exclude_domains,
        }
        if source is None:
            frame, notes = merge_discovered(discovered, KINDS[kind], limit=limit, **choice)
        else:
            frame, notes = load_pairs(source, KINDS[kind], table=table, **choice)
            notes |= check_aliases(frame, KINDS[kind], str(source))
        kept = {"answer_sets": notes.pop("answer_sets")} if "answer_sets" in notes else None
        PAIRS.write(frame, pairs, private=KINDS[kind].personal, notes=kept)
        return notes


class LoadRows(Step):
    """Read a task's table with all its columns, for prompts that tell the model of them."""

    output = "work/rows/{task}/{key}.parquet"
    version = LoadPairs.version

    @staticmethod
    def plan(study: Study, task: str) -> Job:
        return replace(study.job(LoadPairs, task=task), personal=True)

    @staticmethod
    def run(
        kind: str,
        source: Path,
        rows: Path,
        sample: int | None = None,
        seed: int = 0,
        exclude_domains: tuple[str, ...] = (),
        table: TableReading | None = None,
    ) -> None:
        from leaklens.base.storage.schemas import PAIRS
        from leaklens.items.pairs.load import load_pairs

        whole = (table or TableReading()).model_copy(update={"whole_rows": True})
        choice: dict[str, Any] = {
            "sample": sample,
            "seed": seed,
            "exclude_domains": exclude_domains,
        }
        PAIRS.write(load_pairs(source, KINDS[kind], table=whole, **choice)[0], rows, private=True)


@cache
def pairs_file(study: Study, task: str) -> Path:
    """Give the table of a task's pairs."""
    return study.output(LoadPairs, task=task)
