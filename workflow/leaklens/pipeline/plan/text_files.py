"""A corpus's text files as a few shards, each a list of files."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from leaklens.base import content_key
from leaklens.base.storage import replacing, sha256_of, write_json
from leaklens.corpus import listing_shard
from leaklens.pipeline.plan.job import Source
from leaklens.pipeline.plan.ledger import Fingerprint, unless_read_only
from leaklens.pipeline.plan.study import Study

FILES_IN_A_SHARD = 25_000
_BYTES_IN_A_SHARD = 256 * 2**20

Signatures = dict[str, Fingerprint]


def text_shards(study: Study, texts: Iterable[Path]) -> dict[Path, Source]:
    """Gather text files into shards, each under the path that it would have in their folder."""
    files = sorted(set(map(os.path.abspath, texts)))
    if not files:
        return {}
    folder = Path(
        os.path.commonpath(list({file.rpartition(os.sep)[0] or os.sep for file in files}))
    )
    return {
        folder / f"text-files-{number:03}": _shard(study, folder, seen)
        for number, seen in enumerate(_runs(files))
    }


def _runs(files: list[str]) -> Iterator[Signatures]:
    run: Signatures = {}
    size = 0
    for file in files:
        if len(run) >= FILES_IN_A_SHARD or size >= _BYTES_IN_A_SHARD:
            yield run
            run, size = {}, 0
        status = os.stat(file)  # noqa: PTH116  Making a Path costs as much again.
        run[file] = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        size += status.st_size
    yield run


def _shard(study: Study, folder: Path, seen: Signatures) -> Source:
    """Make one shard, whose key stands for names and content. Only a touch has them hashed again."""
    path = study.results / f"work/files/texts/{content_key(str(folder), seen)}.list"
    entry = path.with_suffix(".json")
    size = sum(size for size, *_ in seen.values())
    if entry.exists() and path.exists():
        return Source(path, json.loads(entry.read_text()), size)
    files = list(map(Path, seen))
    hashes = list(map(sha256_of, files))
    key = content_key([str(file.relative_to(folder)) for file in files], hashes)
    with unless_read_only():
        with replacing(path, private=True) as partial:
            partial.write_bytes(listing_shard(folder, files, hashes))
        write_json(entry, key)
    return Source(path, key, size)
