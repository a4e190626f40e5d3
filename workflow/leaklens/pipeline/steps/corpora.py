"""The shards of each corpus, and what a job on one of them needs."""

import math
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from leaklens.base import InputError
from leaklens.config import corpus_files, local_path
from leaklens.pipeline.plan.bundles import SMALL_SHARD_BYTES, bundles_of
from leaklens.pipeline.plan.job import Job, Needs, Source
from leaklens.pipeline.plan.step import Notes, Step
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.text_files import text_shards
from leaklens.pipeline.plan.token_files import token_shards
from leaklens.pipeline.steps import makers
from leaklens.pipeline.steps.sources import as_declared, download_name, downloaded, source

_BYTES_PER_THREAD = 32 * 2**20
_MOST_THREADS = 8
_TEXT_BYTES_PER_FILE_BYTE = {".zst": 3.0, ".gz": 2.7, ".parquet": 1.8}
# In bytes of text a second, as measured on one core. docs/performance.md has the method.
_SEARCH_SPEEDS = {"fact": 90e6, "email": 130e6, "phone": 150e6, "date": 80e6, "identifier": 100e6}
_PYTHON_PASS_SPEED = 30e6  # Assumed.


class MailBodies(Step):
    """Write the bodies of a collection of mail as a shard."""

    output = "work/corpora/{corpus}/mail-{key}.jsonl.zst"
    version = 1

    @staticmethod
    def plan(study: Study, corpus: str) -> Job:
        path = study.config.corpora[corpus].mail
        assert path is not None
        return Job(
            sources={"mail": source(study, path)},
            needs=Needs(spare_minutes=120),
            personal=True,
        )

    @staticmethod
    def run(mail: Path, shard: Path) -> Notes:
        from leaklens.corpus import write_bodies

        return write_bodies(mail, [shard])


@cache
def shards(study: Study, corpus: str) -> list[Source]:
    """List a corpus's shards in the order of their names, whoever makes them."""
    listed = _shards(study, corpus)
    study.bundles |= (bundles := bundles_of(listed))
    names = {key: name for name, keys in bundles.items() for key in keys}
    return [replace(shard, bundle=names.get(shard.key)) for shard in listed]


def _shards(study: Study, corpus: str) -> list[Source]:
    declared = study.config.corpora[corpus]
    if declared.files is not None:
        own = corpus_files(study.config, corpus)
        names = filter(None, map(download_name, declared.files))
        listed = [shard for name in names for shard in _downloaded(study, name)]
        listed += map(study.ledger.shard, own.shards)
        if (reading := study.config.reading(corpus)).tokenizer is not None:
            return _named([], token_shards(study, listed, reading))
        listed = study.upgrade.shards(listed, reading)
        return _named(listed, text_shards(study, own.texts))
    if declared.mail is not None:
        path = study.output(MailBodies, corpus=corpus)
        key, size = study.key(MailBodies, corpus=corpus), source(study, declared.mail).size
        return [Source(path, key, size, name="mail", made=(path,))]
    maker = next(word for word in makers.SHARDS if getattr(declared, word))
    return makers.SHARDS[maker](study, corpus)


def shard_outputs(study: Study, step: type[Step], corpus: str, /, **wildcards: str) -> list[Path]:
    """List a step's outputs in the order of a corpus's shards. Equal shards share a file."""
    return [study.output(step, **wildcards, shard=shard.key) for shard in shards(study, corpus)]


def shard_with_key(study: Study, corpus: str, key: str) -> Source:
    """Find the shard that a `{shard}` wildcard stands for."""
    try:
        return _by_key(study, corpus)[key]
    except KeyError:
        raise InputError(
            f"A shard of `{corpus}` has changed since this job was planned. "
            "Start the workflow again."
        ) from None


def text_bytes(files: Iterable[Source]) -> float:
    """Estimate how much text some files hold, once they are unpacked."""
    return sum(file.size * _TEXT_BYTES_PER_FILE_BYTE.get(file.path.suffix, 1) for file in files)


def shard_needs(
    shard: Source, *, mem_mb: int = 2_000, threaded: bool = True, speed: float = _PYTHON_PASS_SPEED
) -> Needs:
    """Size a job that reads one shard from end to end, at `speed` bytes of text a second on a core."""
    threads = min(math.ceil(shard.size / _BYTES_PER_THREAD), _MOST_THREADS) if threaded else 1
    small = shard.size <= SMALL_SHARD_BYTES
    return Needs(
        threads=max(threads, 1),
        # A large zstd shard may ask for a 2 GiB window, and a Parquet one holds a row group.
        mem_mb=mem_mb + (min(8 * shard.size // 2**20, 2_000) if small else 4_000),
        seconds=text_bytes([shard]) / speed,
        spare_minutes=5,
        shares_submission=small,
    )


def search_needs(shard: Source, kind: str) -> Needs:
    """Size a job that looks for a task's labels in one shard."""
    return shard_needs(shard, speed=_SEARCH_SPEEDS.get(kind, _PYTHON_PASS_SPEED))


@cache
def _by_key(study: Study, corpus: str) -> dict[str, Source]:
    return {shard.key: shard for shard in shards(study, corpus)}


def _downloaded(study: Study, name: str) -> list[Source]:
    declared = study.config.downloads[name]
    if declared.is_remote:
        return downloaded(study, name)
    hashes = {local_path(declared.url) / file: sha256 for file, sha256 in declared.files.items()}
    return [as_declared(study.ledger.shard(path), {path: hashes[path]}) for path in hashes]


def _named(listed: list[Source], texts: dict[Path, Source]) -> list[Source]:
    """List each file once, however many entries match it, named from the folder that all share."""
    once = {shard.path.resolve(): shard for shard in reversed(listed)}.values()
    places = {Path(os.path.abspath(shard.path)): shard for shard in once} | texts  # noqa: PTH100
    common = os.path.commonpath([place.parent for place in places])
    return [replace(places[place], name=str(place.relative_to(common))) for place in sorted(places)]
