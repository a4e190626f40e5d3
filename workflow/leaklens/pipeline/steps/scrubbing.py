"""Copies of a corpus without some pairs' objects, or without repeated documents."""

import json
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leaklens.base import InputError
from leaklens.base.storage import write_json
from leaklens.base.text import Match, Spellings
from leaklens.config import CountSettings, Inventory, Scrubbing, corpus_files
from leaklens.corpus import NOT_WRITTEN, Reading
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.mask_key import mask_key_file
from leaklens.pipeline.plan.step import Notes, Step, Together
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shard_needs, shard_outputs, shard_with_key, shards
from leaklens.pipeline.steps.counting import count_settings, scan_files
from leaklens.pipeline.steps.inventory import inventory_file
from leaklens.pipeline.steps.pairs import pairs_file

if TYPE_CHECKING:
    from leaklens.remedies import Scrubber

log = logging.getLogger(__name__)

CHANGES_FILE = "work/scrub/{corpus}/shards/{place}-{key}.json"
SCRUBBED_TABLE = "tables/scrubbed/{corpus}.csv"
REMAINING_TABLE = "private/erasure-{corpus}.csv"

_REMAINING = {"shard": str, "line": int, "kind": str, "object": str}
_COUNTED = ("documents", "changed_documents", "replacements", "dropped_documents", "skipped_lines")


class ScrubberSetup(Together):
    """Which labels go from a copy, and what takes their place."""

    chosen: list[Path]
    matching: list[tuple[str, Match]]
    replacement: str
    only_with_subject: bool
    people: list[str] = []
    inventory: Path | None = None
    whole_inventory: bool = False
    region: str | None = None
    mask_key: Path | None = None
    pairs: list[Path] = []

    def scrubber(self) -> "Scrubber":
        """Read the tables, and make the scrubber."""
        from leaklens.remedies import scrubber_for

        return scrubber_for(**dict(self))


class ChoosePairs(Step):
    """Choose the pairs of one task whose objects are replaced."""

    output = "work/scrub/{corpus}/chosen/{task}/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, corpus: str, task: str) -> Job:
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
            settings["counting"] = count_settings(study, task)
        if spec.spellings != KINDS[spec.kind_key].spellings:
            settings["spellings"] = spec.spellings
        return Job(inputs, settings=settings, personal=True, **_erasing(scrubbing))

    @staticmethod
    def run(
        corpus: str,
        task: str,
        pairs: Path,
        top: int | None,
        min_aes: float | None,
        pair_ids: list[int] | None,
        chosen: Path,
        scans: tuple[Path, ...] = (),
        counting: CountSettings | None = None,
        spellings: Spellings | None = None,
        people: tuple[str, ...] = (),
    ) -> Notes:
        from leaklens.base.storage import PAIRS
        from leaklens.counting import merge_scans
        from leaklens.items.pairs import ALIAS_COLUMNS
        from leaklens.remedies import choose_pairs, pairs_of_people

        frame = PAIRS.read(pairs)
        if counting is not None:
            frame = merge_scans(scans, frame, counting)
        if people:
            kept = pairs_of_people(frame, people)
        else:
            kept = choose_pairs(frame, task, top, min_aes, pair_ids)
        if kept.is_empty():
            log.warning(f"corpora.{corpus}.scrub chooses no pair of the task {task}.")
        aliases = [name for name in ALIAS_COLUMNS.values() if name in kept.columns]
        notes = {"spellings": spellings} if spellings else {}
        PAIRS.write(kept.select(*PAIRS.columns, *aliases), chosen, private=True, notes=notes)
        return {"pairs": len(frame), "chosen": len(kept)}


class DigestDocuments(Step):
    """Hash the text of each document in one shard."""

    output = "work/scrub/{corpus}/digests/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, corpus: str, shard: str) -> Job:
        source = _scrubbing(study, corpus).source
        file = shard_with_key(study, source, shard)
        near = {"near": True} if _scrubbing(study, corpus).deduplicate == "near" else {}
        needs = shard_needs(file, threaded=False)
        return Job(
            sources={"shard": file},
            settings={"reading": study.config.reading(source), **near},
            needs=replace(needs, seconds=10 * needs.seconds) if near else needs,
            personal=True,
        )

    @staticmethod
    def run(shard: Path, reading: Reading, digests: Path, near: bool = False) -> None:
        from leaklens.base.storage import Checkpoint
        from leaklens.remedies import DIGESTS, digest_shard

        found = digest_shard(shard, reading, near=near, checkpoint=Checkpoint(digests))
        DIGESTS.write(found, digests, private=True)


class FindRepeats(Step):
    """Find the documents that equal an earlier one, over all shards."""

    output = "work/scrub/{corpus}/repeats/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, corpus: str) -> Job:
        scrubbing = _scrubbing(study, corpus)
        originals = shards(study, scrubbing.source)
        digests = shard_outputs(study, DigestDocuments, scrubbing.source, corpus=corpus)
        hashes = 14 if scrubbing.deduplicate == "near" else 1  # For each document.
        gigabytes = hashes * sum(shard.size for shard in originals) // 10**9
        return Job(
            inputs={"digests": digests},
            needs=Needs(mem_mb=2_000 + min(200 * gigabytes, 14_000), seconds=5 * gigabytes),
        )

    @staticmethod
    def run(digests: list[Path], repeats: Path) -> Notes:
        from leaklens.remedies import REPEATS, find_repeats

        found = find_repeats(digests)
        REPEATS.write(found, repeats)
        return {"repeated_documents": len(found)}


class CheckPeople(Step):
    """Stop if a name to erase is in no table and nowhere in the corpus."""

    output = "work/scrub/{corpus}/people/{key}.json"
    version = 1

    @staticmethod
    def plan(study: Study, corpus: str) -> Job:
        scrubbing = _scrubbing(study, corpus)
        originals = shards(study, scrubbing.source)
        inputs: dict[str, Path | list[Path]] = {
            "pairs": [pairs_file(study, task) for task in sorted(set(scrubbing.tasks))]
        }
        if _inventory(study, corpus):
            inputs["inventory"] = inventory_file(study)
        # Only for a name that no table has is the corpus read.
        seconds = 8 * sum(shard_needs(shard).seconds for shard in originals)
        return Job(
            inputs=inputs,
            sources={"shards": originals},
            settings={"reading": study.config.reading(scrubbing.source)},
            needs=Needs(mem_mb=4_000, seconds=seconds),
            personal=True,
            **_erasing(scrubbing),
        )

    @staticmethod
    def run(
        pairs: list[Path],
        shards: list[Path],
        reading: Reading,
        people: list[str],
        checked: Path,
        inventory: Path | None = None,
    ) -> None:
        from leaklens.base.storage import PAIRS
        from leaklens.items.inventory import INVENTORY
        from leaklens.remedies import check_people

        tables = [*map(PAIRS.read, pairs), *([INVENTORY.read(inventory)] if inventory else [])]
        check_people(people, tables, shards, reading)
        write_json(checked, {"people": len(people)})


class ScrubShard(Step):
    """Copy one shard in its own format, with the changes made. Prove an erasure on the copy."""

    output = "work/scrub/{corpus}/shards/{place}-{key}.shard"
    version = 1

    @staticmethod
    def plan(study: Study, corpus: str, place: str) -> Job:
        scrubbing, scrubber = _scrubbing(study, corpus), _scrubber(study, corpus)
        shard = shards(study, scrubbing.source)[int(place)]
        specs = [study.config.tasks[task] for task in set(scrubbing.tasks)]
        inputs = dict(scrubber.inputs)
        settings = {"reading": study.config.reading(scrubbing.source), **scrubber.settings}
        if scrubbing.drop_documents:
            settings["drop_documents"] = True
        if scrubbing.deduplicate:
            inputs["repeats"] = study.output(FindRepeats, corpus=corpus)
        if scrubbing.people:
            inputs["checked"] = study.output(CheckPeople, corpus=corpus)
            if section := study.config.inventory:
                settings["patterns"] = sorted(set(section.patterns.values()))
        needs = shard_needs(shard, threaded=False)
        kinds = max(len(specs) + 4 * ("inventory" in inputs), 1)
        return replace(
            scrubber,
            inputs=inputs,
            sources={**scrubber.sources, "shard": shard},
            # The place also keeps the copies of two equal shards apart.
            settings=settings | {"place": int(place)},
            # Mentions are found in Python here, many times slower than in a scan.
            needs=replace(needs, seconds=16 * kinds * needs.seconds),
        )

    @staticmethod
    def run(
        shard: Path,
        place: int,
        reading: Reading,
        setup: ScrubberSetup,
        scrubbed: Path,
        changes: Path,
        repeats: Path | None = None,
        drop_documents: bool = False,
        checked: Path | None = None,
        patterns: tuple[str, ...] = (),
    ) -> Notes:
        from leaklens.remedies import (
            OwnRecords,
            Remaining,
            repeated_lines,
            scrub_shard,
        )

        scrubber = setup.scrubber()
        remaining: list[Remaining] = []
        notes = scrub_shard(
            shard,
            scrubbed,
            reading,
            scrubber,
            repeated_lines(repeats, place) if repeats else set(),
            drop_documents=drop_documents,
            own_records=OwnRecords(patterns, setup.region),
            remaining=remaining,
            resumes=True,
        )
        notes["left_as_substring"] = scrubber.left_as_substring
        write_json(changes, notes | {"remaining": remaining}, private=bool(remaining))
        return notes


class ScrubbedCorpus(Step):
    """Give the copies their originals' names, and total the changes."""

    output = "scrubbed/{corpus}"

    @staticmethod
    def plan(study: Study, corpus: str) -> Job:
        folder = study.output(ScrubbedCorpus, corpus=corpus).resolve()
        first = study.config.lineage(corpus)[-1]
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
        # A shard of canaries has no original.
        originals += [copy.path for copy in copies[len(originals) :]]
        scrubber = _scrubber(study, corpus)  # For the files' names.
        return replace(
            scrubber,
            inputs={
                "copies": [copy.path for copy in copies],
                "changes": [copy.path.with_suffix(Path(CHANGES_FILE).suffix) for copy in copies],
                **scrubber.inputs,
            },
            settings={
                "names": [file_name(copy) for copy in copies],
                "replaces": scrubbing.has_labels and not scrubbing.drop_documents,
                **scrubber.settings,
            },
            options={"originals": originals, **scrubber.options},
        )

    @staticmethod
    def run(
        corpus: str,
        copies: list[Path],
        changes: list[Path],
        names: list[str],
        replaces: bool,
        folder: Path,
        table: Path,
        originals: list[Path],
        remaining: Path,
        setup: ScrubberSetup,
    ) -> Notes:
        import polars as pl

        from leaklens.base.storage import write_csv
        from leaklens.remedies import publish_copies

        scrubber = setup.scrubber()
        names = publish_copies(copies, originals, names, folder, scrubber)
        notes = [json.loads(path.read_text()) for path in changes]
        counted = {key: [shard[key] for shard in notes] for key in _COUNTED}
        if replaces and not any(counted["replacements"]):
            log.warning(f"corpora.{corpus}: no chosen object was found, so nothing was replaced.")
        # A copy that an earlier release made was not searched.
        left = pl.Series([shard.get("left_as_substring") for shard in notes], dtype=pl.Int64)
        if left.sum():
            log.warning(
                f"corpora.{corpus}: a chosen object's text still stands in the copy {left.sum():,} "
                "times, inside a longer word, number or address, where it counts as no mention. "
                f"{table.name} names the shards. Look at those places before you train on the copy."
            )
        items = [
            (name, *item)
            for name, shard in zip(names, notes, strict=True)
            for item in shard.get("remaining", ())
        ]
        write_csv(pl.DataFrame(items, _REMAINING, orient="row"), remaining, private=True)
        if items:
            log.warning(
                f"corpora.{corpus}: the copy still holds {len(items):,} numbers, codes or words that "
                f"may be somebody's. Read {remaining}. Add those that are to a task's table, or set "
                "`drop_documents: true`."
            )
        listed = [len(shard.get("remaining", ())) for shard in notes]
        columns = {**counted, "left_as_substring": left, "remaining_items": listed}
        write_csv(pl.DataFrame({"shard": names, **columns}), table)
        totals = {key: sum(values) for key, values in counted.items()}
        return totals | {"left_as_substring": left.sum()}

    @classmethod
    def published(cls, study: Study) -> list[Path]:
        return [
            study.file(pattern, corpus=name)
            for name, corpus in study.config.corpora.items()
            if corpus.scrub is not None
            for pattern in (cls.output, SCRUBBED_TABLE, REMAINING_TABLE)
        ]


def scrubbed_shards(study: Study, corpus: str) -> list[Source]:
    """List the shards of a scrubbed corpus."""
    copies = []
    for place, shard in enumerate(shards(study, _scrubbing(study, corpus).source)):
        which = {"corpus": corpus, "place": str(place)}
        path, key = study.output(ScrubShard, **which), study.key(ScrubShard, **which)
        copies.append(Source(path, key, shard.size, name=shard.name, made=(path,)))
    return copies


def chosen_file(study: Study, corpus: str, task: str) -> Path:
    """Give the table of a task's pairs that are scrubbed from a corpus."""
    return study.output(ChoosePairs, corpus=corpus, task=task)


def file_name(copy: Source) -> str:
    """Name a shard's copy as its original is named. One made from mail has no name of its own."""
    return f"{copy.name}.jsonl.zst" if copy.name == "mail" else copy.name


def _scrubber(study: Study, corpus: str) -> Job:
    """Plan the part of a job that says which labels go, and what takes their place."""
    scrubbing = _scrubbing(study, corpus)
    tasks = sorted(set(scrubbing.tasks))
    specs = [study.config.tasks[task] for task in tasks]
    inputs: dict[str, Path | list[Path]] = {
        "chosen": [chosen_file(study, corpus, task) for task in tasks]
    }
    settings: dict[str, object] = {
        "matching": [(spec.kind_key, spec.match) for spec in specs],
        "replacement": scrubbing.replacement,
        "only_with_subject": scrubbing.only_with_subject,
    }
    if section := _inventory(study, corpus):
        inputs["inventory"] = inventory_file(study)
        settings |= {"whole_inventory": scrubbing.inventory, "region": section.region}
    sources = {}
    if scrubbing.surrogates:
        inputs["pairs"] = [pairs_file(study, task) for task in tasks]
        sources["mask_key"] = study.ledger.file(mask_key_file(study))
    return Job(inputs, sources, settings, personal=True, **_erasing(scrubbing))


def _inventory(study: Study, corpus: str) -> Inventory | None:
    """Give the section, if this copy needs it. An erasure takes the people's own items from it."""
    scrubbing, section = _scrubbing(study, corpus), study.config.inventory
    is_of_source = section is not None and section.corpus in study.config.lineage(scrubbing.source)
    return section if is_of_source and (scrubbing.inventory or scrubbing.people) else None


def _scrubbing(study: Study, corpus: str) -> Scrubbing:
    scrubbing = study.config.corpora[corpus].scrub
    assert scrubbing is not None
    if study.config.reading(scrubbing.source).tokenizer:
        raise InputError(f"corpora.{corpus}.scrub: `{scrubbing.source}` {NOT_WRITTEN}")
    if scrubbing.people and not scrubbing.tasks:
        counted = (
            name
            for name, task in study.config.real_tasks().items()
            if task.corpus == scrubbing.source and not study.config.is_inventoried(name)
        )
        return scrubbing.model_copy(update={"tasks": list(counted)})
    return scrubbing


def _erasing(scrubbing: Scrubbing) -> dict[str, Any]:
    """Pass on the names to erase. They decide the key, but are no setting, which the manifest shows."""
    people = sorted(set(scrubbing.people))
    return {"options": {"people": people}, "unkeyed_inputs": people} if people else {}
