"""Drawing canaries, and the copy of a corpus that holds them."""

import json
import logging
import re
from dataclasses import replace
from functools import cache
from itertools import accumulate
from pathlib import Path

from leaklens.base import InputError, content_key
from leaklens.base.storage import write_json
from leaklens.config import Canaries, local_path
from leaklens.corpus import Reading, format_for
from leaklens.items import create_key
from leaklens.pipeline.plan.job import Job, Source
from leaklens.pipeline.plan.ledger import unless_read_only
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps.corpora import shard_needs, shards, text_bytes
from leaklens.pipeline.steps.scrubbing import file_name

log = logging.getLogger(__name__)

PLANTED_FILE = "work/canaries/{corpus}/shards/{place}-{key}.json"
_KEY_FILE = "work/canaries.key"

_NOT_FOR_TRAINING = re.compile(r"(?<![a-z])(val|valid|validation|dev|test|eval|held.?out)(?![a-z])")

_MOST_SHARE = 0.01
_SINGLES, _LARGE_SOURCE = 2_000, 10**8  # Epsilon's ceiling is then 6.1.
_COUNTED = ("documents", "characters", "canary_records", "canary_characters", "unplanted_records")


class DrawCanaries(Step):
    """Draw the people, their secrets and their lots from the private key."""

    output = "work/canaries/{corpus}/drawn/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, corpus: str) -> Job:
        return _drawing(study, corpus, singles_of(study, corpus))

    @staticmethod
    def run(secret: Path, count: int, copies: list[int], drawn: Path, singles: int = 0) -> Notes:
        from leaklens.attacks import draw_canaries, read_key
        from leaklens.base.storage import PAIRS

        canaries = draw_canaries(read_key(secret), count, copies, singles)
        PAIRS.write(canaries, drawn, private=True)
        return {"planted": int((canaries["copies"] > 0).sum()), "records": canaries["copies"].sum()}


class PlantCanaries(Step):
    """Copy one shard in its own format, with its share of the canaries."""

    output = "work/canaries/{corpus}/shards/{place}-{key}.shard"
    version = 1

    @staticmethod
    def plan(study: Study, corpus: str, place: str) -> Job:
        section = section_of(study, corpus)
        shard = shards(study, section.source)[int(place)]
        needs = shard_needs(shard, threaded=False)
        return Job(
            inputs={"drawn": drawn_file(study, corpus)},
            sources={"shard": shard},
            settings={
                "reading": study.config.reading(section.source),
                "stretch": _stretches(study, corpus)[int(place)],
                "alone": section.extra_shard,
            },
            needs=replace(needs, seconds=4 * needs.seconds),
            personal=True,
        )

    @staticmethod
    def run(
        drawn: Path,
        shard: Path,
        reading: Reading,
        stretch: tuple[float, float],
        alone: bool,
        marked: Path,
        planted: Path,
    ) -> Notes:
        from leaklens.attacks import placed, plant_shard
        from leaklens.base.storage import PAIRS

        notes = plant_shard(
            shard, marked, reading, placed(PAIRS.read(drawn), *stretch), alone=alone, resumes=True
        )
        write_json(planted, notes)
        return notes


class CanaryCorpus(Step):
    """Give the copies their originals' names."""

    output = "canaries/{corpus}"

    @staticmethod
    def plan(study: Study, corpus: str) -> Job:
        section, copies = section_of(study, corpus), _copies(study, corpus)
        originals = shards(study, section.source)
        first = shards(study, study.config.lineage(corpus)[-1])
        read = sum(originals[place].size for place in copies)
        return Job(
            inputs={
                "copies": [copy.path for copy in copies.values()],
                "planted": [copy.path.with_suffix(".json") for copy in copies.values()],
            },
            settings={"names": [file_name(copy) for copy in copies.values()]},
            options={
                # An extra shard is no part of a saved dataset, so it gets none of its other files.
                "originals": [] if section.extra_shard else [shard.path for shard in first],
                "share_read": read / max(sum(shard.size for shard in originals), 1) or 1,
            },
        )

    @staticmethod
    def run(
        corpus: str,
        copies: list[Path],
        planted: list[Path],
        names: list[str],
        originals: list[Path],
        share_read: float,
        folder: Path,
    ) -> Notes:
        beside = originals if len(originals) == len(copies) else copies
        for copy, name, original in zip(copies, names, beside, strict=True):
            format_for(copy, Reading()).publish(copy, original, folder, name)
        notes = [json.loads(path.read_text()) for path in planted]
        total = {key: sum(shard[key] for shard in notes) for key in _COUNTED}
        records, text = (
            total[ours] / max(total[ours] + total[theirs] / share_read, 1)
            for ours, theirs in (
                ("canary_records", "documents"),
                ("canary_characters", "characters"),
            )
        )
        if max(records, text) > _MOST_SHARE:
            log.warning(
                f"corpora.{corpus}: the canaries are {records:.1%} of the records and {text:.1%} of the "
                f"text. Above {_MOST_SHARE:.0%} they change what the model learns. Lower `count` or "
                "`copies`, or use this copy for a trial run alone."
            )
        if lost := total["unplanted_records"]:
            log.warning(
                f"corpora.{corpus}: {lost:,} canary records fell to shards of which no document is "
                "read, and are not planted. Leave those shards out of the source."
            )
        return total | {"share_of_records": records, "share_of_text": text}

    @classmethod
    def published(cls, study: Study) -> list[Path]:
        marked = (name for name, corpus in study.config.corpora.items() if corpus.canaries)
        return [study.output(cls, corpus=name) for name in marked]


def drawn_file(study: Study, corpus: str) -> Path:
    """Give the table of a corpus's canaries."""
    return study.output(DrawCanaries, corpus=corpus)


def canary_pairs(study: Study, task: str) -> Source:
    """Find the pairs of a task of canaries."""
    path = drawn_file(study, study.config.tasks[task].corpus)
    return Source(path, path.stem, made=(path,))


def marked_shards(study: Study, corpus: str) -> list[Source]:
    """List the shards of a corpus with canaries."""
    section, copies = section_of(study, corpus), list(_copies(study, corpus).values())
    return [*shards(study, section.source), *copies] if section.extra_shard else copies


def section_of(study: Study, corpus: str) -> Canaries:
    """Give a corpus's `canaries` section."""
    section = study.config.corpora[corpus].canaries
    assert section is not None
    return section


@cache
def singles_of(study: Study, corpus: str) -> int:
    """Give the number of further single canaries. Those that were drawn stay, as the corpus grows."""
    section = section_of(study, corpus)
    if section.singles is not None:
        return section.singles
    usual = Canaries(source=section.source)
    if (section.count, section.copies) != (usual.count, usual.copies):
        return 0
    for singles in (0, _SINGLES):
        job = study.upgrade.job(DrawCanaries, _drawing(study, corpus, singles), {"corpus": corpus})
        if study.file(DrawCanaries.output, corpus=corpus, key=job.key(study.results)).exists():
            return singles
    # The size of a file that is still to be made is a guess, and no key may hang on it.
    original = [s for s in shards(study, study.config.lineage(corpus)[-1]) if not s.made]
    return _SINGLES * (text_bytes(original) >= _LARGE_SOURCE)


def _drawing(study: Study, corpus: str, singles: int) -> Job:
    section = section_of(study, corpus)
    settings = {"count": section.count, "copies": section.copies}
    return Job(
        sources={"secret": _key(study, corpus)},
        settings=settings | ({"singles": singles} if singles else {}),
        personal=True,
    )


def _key(study: Study, corpus: str) -> Source:
    """Find the key that draws the canaries, and make it if it is not there.

    No rule makes it, because Snakemake would delete it whenever that rule ran again.
    """
    given = section_of(study, corpus).key_file
    path = study.file(_KEY_FILE) if given is None else local_path(given)
    for name, other in study.config.corpora.items():
        folder = study.output(CanaryCorpus, corpus=name)
        shares_it = other.canaries and other.canaries.key_file == given
        if shares_it and folder.exists() and not path.exists():
            raise InputError(
                f"corpora.{name}.canaries: the key {path} is lost, and without it the canaries in "
                f"{folder} cannot be audited. Restore it, or give its place as `key_file`. To "
                "plant new ones and train again, delete that folder."
            )
    with unless_read_only():
        create_key(path)
    return study.ledger.file(path) if path.exists() else Source(path, content_key(None))


@cache
def _stretches(study: Study, corpus: str) -> dict[int, tuple[float, float]]:
    """Give each shard its share of the lots, by its size. One that is named as held out gets none."""
    section = section_of(study, corpus)
    originals = shards(study, section.source)
    # The size of a file that is still to be made is a guess, and no key may hang on it.
    sizes = [1] * len(originals) if any(s.made for s in originals) else [s.size for s in originals]
    trained = [not _NOT_FOR_TRAINING.search(shard.name.lower()) for shard in originals]
    if section.extra_shard:
        return {trained.index(any(trained)): (0, 1)}
    weights = [
        max(size, 1) * (is_so or not any(trained))
        for size, is_so in zip(sizes, trained, strict=True)
    ]
    ends = [0, *accumulate(weights)]
    return {n: (ends[n] / ends[-1], ends[n + 1] / ends[-1]) for n in range(len(weights))}


@cache
def _copies(study: Study, corpus: str) -> dict[int, Source]:
    section, copies = section_of(study, corpus), {}
    for place in _stretches(study, corpus):
        shard, which = shards(study, section.source)[place], {"corpus": corpus, "place": str(place)}
        path = study.output(PlantCanaries, **which)
        copy = Source(path, study.key(PlantCanaries, **which), shard.size, shard.name, (path,))
        if section.extra_shard:
            endings = re.search(r"(\.[a-zA-Z][a-zA-Z2]*){0,2}$", file_name(shard))
            copy = replace(copy, name=f"canaries{endings[0] if endings else ''}", size=0)
        copies[place] = copy
    return copies
