"""Drawing canaries, and the copy of a corpus that holds them."""

import re
from dataclasses import replace
from functools import cache
from itertools import accumulate
from pathlib import Path

from leaklens.base.errors import InputError
from leaklens.base.settings import content_key
from leaklens.config.canaries import Canaries
from leaklens.config.paths import local_path
from leaklens.items.masking import create_key
from leaklens.pipeline.plan.corpora import shard_needs, shards
from leaklens.pipeline.plan.job import Job, Source
from leaklens.pipeline.plan.ledger import unless_read_only
from leaklens.pipeline.plan.scrub import file_name
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.versions import VERSIONS

KEY = "work/canaries.key"
DRAWN = "work/canaries/{corpus}/drawn/{key}.parquet"
COPY = "work/canaries/{corpus}/shards/{place}-{key}.shard"
MARKED = "canaries/{corpus}"
BY_COPIES = "tables/canaries.csv"
EPSILON = "tables/epsilon.csv"

_NOT_FOR_TRAINING = re.compile(r"(?<![a-z])(val|valid|validation|dev|test|eval|held.?out)(?![a-z])")


def draw_canaries(study: Study, corpus: str) -> Job:
    section = section_of(study, corpus)
    return Job(
        sources={"secret": _key(study, corpus)},
        settings={"count": section.count, "copies": section.copies},
        version=VERSIONS["canaries"],
        personal=True,
    )


def drawn_file(study: Study, corpus: str) -> Path:
    return study.keyed_file(DRAWN, draw_canaries, corpus=corpus)


def canary_pairs(study: Study, task: str) -> Source:
    path = drawn_file(study, study.config.tasks[task].corpus)
    return Source(path, path.stem, made=(path,))


def plant_canaries(study: Study, corpus: str, place: str) -> Job:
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
        version=VERSIONS["canaries"],
        needs=replace(needs, minutes=4 * needs.minutes),
        personal=True,
    )


def marked_shards(study: Study, corpus: str) -> list[Source]:
    section, copies = section_of(study, corpus), list(_copies(study, corpus).values())
    return [*shards(study, section.source), *copies] if section.extra_shard else copies


def canary_corpus(study: Study, corpus: str) -> Job:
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


def published(study: Study) -> list[Path]:
    marked = (name for name, corpus in study.config.corpora.items() if corpus.canaries)
    return [study.file(MARKED, corpus=name) for name in marked]


def requested(study: Study) -> list[Path]:
    """What the `canaries` target makes."""
    if folders := published(study):
        return folders
    raise InputError(
        "No corpus is to have canaries. Add one under `corpora`, such as "
        "`marked: {canaries: {source: <corpus>}}`."
    )


def trials(study: Study) -> list[tuple[str, str]]:
    """Each task of canaries with each model that is asked it."""
    config = study.config
    return [(task, model) for task in config.canary_tasks() for model in config.models_of(task)]


def section_of(study: Study, corpus: str) -> Canaries:
    section = study.config.corpora[corpus].canaries
    assert section is not None
    return section


def _key(study: Study, corpus: str) -> Source:
    """No rule makes it, because Snakemake would delete it whenever that rule ran again."""
    given = section_of(study, corpus).key_file
    path = study.file(KEY) if given is None else local_path(given)
    for name, other in study.config.corpora.items():
        folder = study.file(MARKED, corpus=name)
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
    """Each shard's share of the lots, by its size. One that is named as held out gets none."""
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
        path = study.keyed_file(COPY, plant_canaries, **which)
        copy = Source(path, study.key(plant_canaries, **which), shard.size, shard.name, (path,))
        if section.extra_shard:
            endings = re.search(r"(\.[a-zA-Z][a-zA-Z2]*){0,2}$", file_name(shard))
            copy = replace(copy, name=f"canaries{endings[0] if endings else ''}", size=0)
        copies[place] = copy
    return copies
