"""The places of each task's objects in the corpus, from which its attacks take their text."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from leaklens.attacks import Attack
from leaklens.base import Earlier
from leaklens.config import Engine, PlaceSettings, Use, held_out_corpus
from leaklens.corpus import Reading
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import search_needs, shard_needs, shard_with_key, shards
from leaklens.pipeline.steps.pairs import pairs_file

_RETAINED_SHARDS = 2
_SMALL_SHARD_BYTES = 2**19  # Loading the fast engine takes longer than reading this.


class Places(Step):
    """Keep the text that a task's attacks take from one shard.

    The `places` table serves all of its prompts from one pass. The `retained` table is the text
    without any object, from the shard's start. It has its own job because `generate` reads it, and
    no generation may depend on which other prompts there are.
    """

    output = "work/{table}/{task}/{corpus}/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, table: str, task: str, corpus: str, shard: str) -> Job:
        file, tasks = shard_with_key(study, corpus, shard), study.config.tasks
        if table == "retained":
            kinds = {name: it.kind_key for name, it in tasks.items() if it.personal or name == task}
            return Job(
                inputs={"pairs": [pairs_file(study, name) for name in kinds]},
                sources={"shard": replace(file, bundle=None)},  # Only a few shards are read.
                settings={"kinds": list(kinds.values()), "reading": study.reading(corpus)},
                needs=shard_needs(file, threaded=False),
                personal=True,
            )
        return Job(
            inputs={"pairs": [pairs_file(study, task)]},
            sources={"shard": file},
            settings={"settings": _settings(study, task, corpus)},
            options={"engine": study.config.engine},
            table="pairs",
            needs=search_needs(file, tasks[task].kind),
            personal=True,
        )

    @staticmethod
    def run(
        shard: Path,
        pairs: list[Path],
        threads: int,
        found: Path,
        earlier: list[Earlier],
        settings: PlaceSettings | None = None,
        engine: Engine = "fast",
        kinds: tuple[str, ...] = (),
        reading: Reading | None = None,
    ) -> Notes:
        import polars as pl

        from leaklens.attacks import (
            PLACES,
            RETAINED,
            find_places,
            find_retained,
            places_with_earlier,
        )
        from leaklens.base.storage import PAIRS, Checkpoint
        from leaklens.counting import pairs_key

        if settings is None:
            assert reading is not None
            texts = find_retained(shard, reading, zip(map(PAIRS.read, pairs), kinds, strict=True))
            RETAINED.write(texts, found, private=True)
            return {"texts": len(texts)}

        def find(some: pl.DataFrame) -> tuple[pl.DataFrame, Notes]:
            # A checkpoint serves only a job that has the same pairs left.
            output = found.with_name(f"{found.name}.{pairs_key(some)[:20]}") if earlier else found
            places = find_places(
                shard,
                some,
                settings,
                engine=engine if shard.stat().st_size > _SMALL_SHARD_BYTES else "reference",
                threads=threads,
                checkpoint=(checkpoint := Checkpoint(output)),
            )
            checkpoint.remove()
            return places

        places, notes = places_with_earlier(PAIRS.read(pairs[0]), settings, earlier, find)
        PLACES.write(places, found, private=True)
        return notes


def places_jobs(study: Study, task: str, use: Use) -> list[dict[str, str]]:
    """List the wildcards of the jobs whose tables have a task's places for one use."""
    return _of_each_shard(study, "places", task, _corpus_for(study, task, use))


def retained_files(study: Study, task: str, attack: Attack) -> list[Path]:
    """List training text for an attack to learn from, or else text to measure the loss on."""
    unseen = None if attack.trains else held_out_corpus(study.config)
    corpus = unseen or study.config.tasks[task].corpus
    jobs = _of_each_shard(study, "retained", task, corpus)[:_RETAINED_SHARDS]
    return [study.output(Places, **job) for job in jobs]


@cache
def _of_each_shard(study: Study, table: str, task: str, corpus: str) -> list[dict[str, str]]:
    keys = sorted({shard.key for shard in shards(study, corpus)})
    return [{"table": table, "task": task, "corpus": corpus, "shard": key} for key in keys]


def _corpus_for(study: Study, task: str, use: Use) -> str:
    """Choose a use's corpus. A scrubbed copy no longer tells whose object stood in a blank."""
    corpus = study.config.tasks[task].corpus
    return study.config.lineage(corpus)[-1] if use.name == "blanks" else corpus


@cache
def _settings(study: Study, task: str, corpus: str) -> PlaceSettings:
    config, spec = study.config, study.config.tasks[task]
    uses = {attack.use for attack in study.attacks(task).values() if attack.use}
    return PlaceSettings(
        kind=spec.kind_key,
        match=spec.match,
        spellings=spec.spellings,
        max_distance=config.max_distance_of(task),
        reading=study.reading(corpus),
        uses=sorted(use for use in uses if _corpus_for(study, task, use) == corpus),
        seed=config.seed,
    )
