"""Copies of a corpus without some pairs' objects, or without repeated documents."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from leaklens.base.errors import InputError
from leaklens.config.controlled import Scrubbing
from leaklens.config.counting import CountSettings
from leaklens.config.inventory import Inventory
from leaklens.config.paths import corpus_files
from leaklens.corpus.formats.tokens import NOT_WRITTEN
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.corpora import shard_needs, shard_with_key, shards
from leaklens.pipeline.plan.counting import scan_files
from leaklens.pipeline.plan.inventory import inventory_file
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.masking import mask_key_file
from leaklens.pipeline.plan.pairs import pairs_file
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.versions import VERSIONS, version_of

CHOSEN = "work/scrub/{corpus}/chosen/{task}/{key}.parquet"
DIGESTS = "work/scrub/{corpus}/digests/{shard}-{key}.parquet"
REPEATS = "work/scrub/{corpus}/repeats/{key}.parquet"
CHECKED = "work/scrub/{corpus}/people/{key}.json"
COPY = "work/scrub/{corpus}/shards/{place}-{key}.shard"
CHANGES = "work/scrub/{corpus}/shards/{place}-{key}.json"
SCRUBBED = "scrubbed/{corpus}"
SUMMARY = "tables/scrubbed/{corpus}.csv"
REMAINING = "private/erasure-{corpus}.csv"


def lineage(study: Study, corpus: str) -> list[str]:
    return study.config.lineage(corpus)


def scrubbed_shards(study: Study, corpus: str) -> list[Source]:
    copies = []
    for place, shard in enumerate(shards(study, _scrubbing(study, corpus).source)):
        which = {"corpus": corpus, "place": str(place)}
        path, key = study.keyed_file(COPY, scrub_shard, **which), study.key(scrub_shard, **which)
        copies.append(Source(path, key, shard.size, name=shard.name, made=(path,)))
    return copies


def chosen_file(study: Study, corpus: str, task: str) -> Path:
    return study.keyed_file(CHOSEN, choose_pairs, corpus=corpus, task=task)


def choose_pairs(study: Study, corpus: str, task: str) -> Job:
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
        settings["counting"] = CountSettings(
            aes=study.config.aes, distance=spec.distance, overlap=spec.overlap
        )
    if spec.spellings != KINDS[spec.kind_key].spellings:
        settings["spellings"] = spec.spellings
    version = version_of("scrub", spec.kind, *["personal"] * bool(scrubbing.people))
    return Job(inputs, settings=settings, version=version, personal=True, **_erasing(scrubbing))


def digest_documents(study: Study, corpus: str, shard: str) -> Job:
    source = _scrubbing(study, corpus).source
    file = shard_with_key(study, source, shard)
    near = {"near": True} if _scrubbing(study, corpus).deduplicate == "near" else {}
    needs = shard_needs(file, threaded=False)
    return Job(
        sources={"shard": file},
        settings={"reading": study.config.reading(source), **near},
        version=VERSIONS["scrub"],
        needs=replace(needs, minutes=10 + 10 * (needs.minutes - 5)) if near else needs,
        personal=True,
    )


def find_repeats(study: Study, corpus: str) -> Job:
    originals = shards(study, _scrubbing(study, corpus).source)
    digests = [
        study.keyed_file(DIGESTS, digest_documents, corpus=corpus, shard=shard.key)
        for shard in originals
    ]
    hashes = 14 if _scrubbing(study, corpus).deduplicate == "near" else 1  # For each document.
    gigabytes = hashes * sum(shard.size for shard in originals) // 10**9
    return Job(
        inputs={"digests": digests},
        version=VERSIONS["scrub"],
        needs=Needs(mem_mb=2_000 + min(200 * gigabytes, 14_000), minutes=10 + gigabytes // 4),
    )


def check_people(study: Study, corpus: str) -> Job:
    scrubbing = _scrubbing(study, corpus)
    originals = shards(study, scrubbing.source)
    inputs: dict[str, Path | list[Path]] = {
        "pairs": [pairs_file(study, task) for task in sorted(set(scrubbing.tasks))]
    }
    if _inventory(study, corpus):
        inputs["inventory"] = inventory_file(study)
    # Only for a name that no table has is the corpus read.
    minutes = 10 + 8 * sum(shard_needs(shard).minutes - 5 for shard in originals)
    return Job(
        inputs=inputs,
        sources={"shards": originals},
        settings={"reading": study.config.reading(scrubbing.source)},
        version=VERSIONS["scrub"],
        needs=Needs(mem_mb=4_000, minutes=min(minutes, 24 * 60)),
        personal=True,
        **_erasing(scrubbing),
    )


def scrub_shard(study: Study, corpus: str, place: str) -> Job:
    scrubbing, scrubber = _scrubbing(study, corpus), _scrubber(study, corpus)
    shard = shards(study, scrubbing.source)[int(place)]
    specs = [study.config.tasks[task] for task in set(scrubbing.tasks)]
    inputs = dict(scrubber.inputs)
    settings = {"reading": study.config.reading(scrubbing.source), **scrubber.settings}
    if scrubbing.drop_documents:
        settings["drop_documents"] = True
    if scrubbing.deduplicate:
        inputs["repeats"] = study.keyed_file(REPEATS, find_repeats, corpus=corpus)
    if scrubbing.people:
        inputs["checked"] = study.keyed_file(CHECKED, check_people, corpus=corpus)
        if section := study.config.inventory:
            settings["patterns"] = sorted(set(section.patterns.values()))
    cases = sorted({spec.kind for spec in specs})
    if scrubbing.people or any(spec.personal for spec in specs):
        cases = [*cases, "personal"]
    needs = shard_needs(shard, threaded=False)
    kinds = max(len(specs) + 4 * ("inventory" in inputs), 1)
    return replace(
        scrubber,
        inputs=inputs,
        sources={**scrubber.sources, "shard": shard},
        # The place also keeps the copies of two equal shards apart.
        settings=settings | {"place": int(place)},
        version=version_of("scrub", *cases),
        # Mentions are found in Python here, many times slower than in a scan.
        needs=replace(needs, minutes=10 + 16 * kinds * (needs.minutes - 5)),
    )


def _scrubber(study: Study, corpus: str) -> Job:
    """What says which labels go, and what takes their place."""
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
    """The section, if this copy needs it. An erasure takes the people's own items from it."""
    scrubbing, section = _scrubbing(study, corpus), study.config.inventory
    is_of_source = section is not None and section.corpus in lineage(study, scrubbing.source)
    return section if is_of_source and (scrubbing.inventory or scrubbing.people) else None


def scrubbed_corpus(study: Study, corpus: str) -> Job:
    folder = study.file(SCRUBBED, corpus=corpus).resolve()
    first = lineage(study, corpus)[-1]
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
    originals += [copy.path for copy in copies[len(originals) :]]  # A shard of canaries has none.
    scrubber = _scrubber(study, corpus)  # For the files' names.
    return replace(
        scrubber,
        inputs={
            "copies": [copy.path for copy in copies],
            "changes": [copy.path.with_suffix(Path(CHANGES).suffix) for copy in copies],
            **scrubber.inputs,
        },
        settings={
            "names": [file_name(copy) for copy in copies],
            "replaces": scrubbing.has_labels and not scrubbing.drop_documents,
            **scrubber.settings,
        },
        options={"originals": originals, **scrubber.options},
    )


def published(study: Study) -> list[Path]:
    return [
        study.file(pattern, corpus=name)
        for name, corpus in study.config.corpora.items()
        if corpus.scrub is not None
        for pattern in (SCRUBBED, SUMMARY, REMAINING)
    ]


def requested(study: Study) -> list[Path]:
    """What the `scrub` target makes."""
    if files := published(study):
        return files
    raise InputError(
        "No corpus is to be scrubbed. Add one under `corpora`, such as "
        "`clean: {scrub: {source: <corpus>, tasks: [<task>]}}`."
    )


def file_name(copy: Source) -> str:
    """A shard made from mail has no file name of its own. A user's keeps whatever it had."""
    return f"{copy.name}.jsonl.zst" if copy.name == "mail" else copy.name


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
    """The names decide a job's key, and are no setting, which the manifest would show."""
    people = sorted(set(scrubbing.people))
    return {"options": {"people": people}, "unkeyed_inputs": people} if people else {}
