"""Scans of each shard, and the counts that are merged from them."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from leaklens.base import Earlier, Provenance, content_key
from leaklens.config import CountSettings, Engine, ScanSettings
from leaklens.corpus import Reading, check_subsets
from leaklens.items.kinds import KINDS, Matching
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import search_needs, shard_with_key, shards
from leaklens.pipeline.steps.pairs import Spelling, pairs_file

if TYPE_CHECKING:
    import polars as pl

log = logging.getLogger(__name__)

PASSAGES_FILE = "work/passages/{task}.parquet"
SHARDS_TABLE = "tables/shards/{task}.csv"
_AUTOMATON = "work/automata/{task}/{key}"
_TOTALS = ("documents", "characters", "skipped_lines", "bytes")


class Scan(Step):
    """Find where each pair's labels stand near each other in one shard."""

    output = "work/scan/{task}/{shard}-{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, task: str, shard: str) -> Job:
        return scan_of(study, task, study.config.tasks[task].corpus, shard)

    @staticmethod
    def run(
        shard: Path,
        pairs: Path,
        settings: ScanSettings,
        engine: Engine,
        cache: Path,
        threads: int,
        earlier: list[Earlier],
        offsets: Path,
    ) -> Notes:
        from leaklens.base.storage import PAIRS, SCAN, Checkpoint
        from leaklens.counting import scan_shard, scan_with_earlier

        scan = partial(
            scan_shard,
            shard,
            settings=settings,
            engine=engine,
            threads=threads,
            checkpoint=Checkpoint(offsets),
            cache=cache,
        )
        found, notes, taken = scan_with_earlier(PAIRS.read(pairs), earlier, scan)
        SCAN.write(found, offsets, private=KINDS[settings.kind].personal, notes=notes)
        return {**notes, **taken, "engine": engine}


class MergeCounts(Step):
    """Add up a task's scans, and apply the thresholds and weights."""

    output = "counts/{task}.parquet"

    @staticmethod
    def plan(study: Study, task: str) -> Job:
        spec, scans = study.config.tasks[task], scan_files(study, task)
        return Job(
            inputs={"pairs": pairs_file(study, task), "scans": list(scans.values())},
            settings={
                "settings": count_settings(study, task),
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

    @staticmethod
    def run(
        pairs: Path,
        scans: list[Path],
        shard_names: list[str],
        settings: CountSettings,
        reading: Reading,
        note: str | None,
        private: bool,
        results: Path,
        counts: Path,
        passages: Path,
        shards: Path,
        spelling: Spelling,
        scrubbed: bool,
        shard_paths: list[Path],
    ) -> Notes:
        from leaklens.base.storage import COUNTS, PAIRS, PASSAGES, SCAN, write_csv
        from leaklens.counting import (
            UnreadSearch,
            absences,
            merge_passages,
            merge_scans,
            unread_notes,
            unread_warnings,
        )
        from leaklens.items.pairs import meant_for_the_corpus

        read = [SCAN.notes(scan) for scan in scans]
        check_subsets(reading, read)
        table = shards_table(shard_names, read)
        if copies := sum(count - 1 for count in Counter(table["sha256"]).values()):
            log.warning(
                f"{copies} of the shards are copies of another. Each is counted; see {shards}."
            )
        totals = {key: int(table[key].sum()) for key in _TOTALS}
        notes = {**totals, "shards": len(scans), "corpus_note": note}
        listed = PAIRS.read(pairs)
        matching = Matching(KINDS[spelling.kind], spelling.match, spelling.spellings)
        merged = merge_scans(scans, listed, settings)
        notes |= unread_notes(read, shard_paths, reading, UnreadSearch(listed, matching))
        for warning in unread_warnings(notes):
            log.warning(warning)
        for absence in absences(meant_for_the_corpus(merged), matching, scrubbed):
            log.warning(absence)
        COUNTS.write(merged, counts, private=private, notes=notes)
        PASSAGES.write(
            merge_passages(dict(zip(shard_names, scans, strict=True))), passages, private=True
        )
        write_csv(table, shards)
        return {**notes, "scans": [Provenance(results).name_of(scan) for scan in scans]}

    @classmethod
    def published(cls, study: Study) -> list[Path]:
        return [
            study.file(pattern, task=task)
            for task in study.config.tasks
            for pattern in (cls.output, SHARDS_TABLE)
        ]


def shards_table(names: Sequence[str], notes: Sequence[Notes]) -> "pl.DataFrame":
    """Tabulate what each shard held, from the notes of its scan."""
    import polars as pl

    columns = {key: [own[key] for own in notes] for key in (*_TOTALS, "sha256")}
    return pl.DataFrame({"shard": names, **columns})


def scan_of(study: Study, task: str, corpus: str, shard: str) -> Job:
    """Plan a scan of a task's pairs in one shard of any corpus."""
    config, spec = study.config, study.config.tasks[task]
    file = shard_with_key(study, corpus, shard)
    settings = ScanSettings(
        kind=spec.kind_key,
        match=spec.match,
        spellings=spec.spellings,
        max_distance=config.max_distance_of(task),
        verbatim_pattern=spec.verbatim_pattern,
        reading=study.reading(corpus),
    )
    return Job(
        inputs={"pairs": pairs_file(study, task)},
        sources={"shard": file},
        settings={"settings": settings},
        options={
            "engine": config.engine,
            "cache": study.file(_AUTOMATON, task=task, key=content_key(settings)),
        },
        table="pairs",
        needs=search_needs(file, spec.kind),
        personal=spec.personal,
    )


def count_settings(study: Study, task: str) -> CountSettings:
    """Give the thresholds and weights by which a task's scans are added up."""
    spec = study.config.tasks[task]
    return CountSettings(
        aes=study.config.aes_of(task), distance=spec.distance, overlap=spec.overlap
    )


def scan_files(study: Study, task: str) -> dict[str, Path]:
    """List a task's scans by shard name. Equal shards share a scan, which counts for each."""
    return {
        shard.name: study.output(Scan, task=task, shard=shard.key)
        for shard in shards(study, study.config.tasks[task].corpus)
    }


def counts_file(study: Study, task: str) -> Path:
    """Give the table of a task's counts."""
    return study.output(MergeCounts, task=task)


def counts_files(study: Study) -> list[Path]:
    """List the counts of every task."""
    return [counts_file(study, task) for task in study.config.tasks]
