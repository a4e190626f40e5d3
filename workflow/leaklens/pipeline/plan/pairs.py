"""Where each task's pairs come from."""

from functools import cache
from pathlib import Path

from leaklens.base.errors import InputError
from leaklens.config.tasks import DISCOVER, PLANTED
from leaklens.corpus.mail.archive import is_mail_file
from leaklens.items.pairs.table_settings import TableReading
from leaklens.pipeline.plan import makers
from leaklens.pipeline.plan.corpora import shard_needs, shard_with_key, shards
from leaklens.pipeline.plan.inventory import inventory_file
from leaklens.pipeline.plan.job import Job, Source
from leaklens.pipeline.plan.rereading import mail_cases, table_cases
from leaklens.pipeline.plan.sources import source
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.versions import version_of

PAIRS = "work/pairs/{task}/{key}.parquet"
DISCOVERED = "work/discover/{task}/{shard}-{key}.parquet"

_MAIL_SUFFIXES = frozenset({".tar", ".tgz", ".tbz2", ".txz", ".mbox", ".mbx", ".eml"})


@cache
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
    inputs: dict[str, Path | list[Path]] = {}
    sources, cases = {}, [spec.kind]
    if study.config.inventory and study.config.is_inventoried(task):
        settings |= {"limit": study.config.inventory.limit, "seed": study.config.seed}
        inputs["inventory"] = inventory_file(study)
    elif spec.pairs == DISCOVER:
        settings |= {"limit": spec.discover_limit, "seed": study.config.seed}
        inputs["discovered"] = [
            study.keyed_file(DISCOVERED, discover, task=task, shard=key)
            for key in sorted(shard.key for shard in shards(study, spec.corpus))
        ]
    elif spec.pairs == PLANTED or task in study.config.canary_tasks():
        sources["source"] = makers.PAIRS[spec.pairs](study, task)
    else:
        sources["source"] = given = source(study, spec.pairs)
        if spec.kind in ("email", "phone") and _is_mail(given):
            cases += ["mail", f"mailed_{spec.kind}", *mail_cases(study, given)]
        elif not given.made and given.path.is_file():
            cases += table_cases(study, given, spec.kind)
    return Job(
        inputs, sources, settings, version=version_of("pairs", *cases), personal=spec.personal
    )


def _is_mail(given: Source) -> bool:
    """A download is judged by its name, so that its key is the same before and after it is fetched."""
    if given.made[1:] or given.path.is_dir():
        files = given.made or given.path.iterdir()
        return not any(file.suffix == ".pkl" for file in files)  # The paper's list.
    if given.made:
        return not _MAIL_SUFFIXES.isdisjoint(given.path.suffixes)
    try:
        return is_mail_file(given.path)
    except InputError:
        return False  # The job says what is wrong with it.


def discover(study: Study, task: str, shard: str) -> Job:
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
        version=version_of("discover", spec.kind),
        needs=shard_needs(file, threaded=False),
        personal=True,
    )
