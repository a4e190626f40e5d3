"""Which of the user's files a corrected reader reads otherwise, so that only their jobs run again."""

import json
import re
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from leaklens.base.compression import open_decompressed
from leaklens.base.errors import InputError
from leaklens.base.settings import content_key
from leaklens.base.storage.files import write_json
from leaklens.corpus.earlier_reading import has_plain_texts, reads_differently
from leaklens.corpus.reading import Reading
from leaklens.corpus.shard import Shard
from leaklens.pipeline.plan.job import Source
from leaklens.pipeline.plan.ledger import unless_read_only
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.plan.versions import version_of

_DECIDED = "work/files/readings/{name}.json"
_ALWAYS_TESTED_BYTES = 2**23


def with_reading_corrections(study: Study, shards: list[Source], reading: Reading) -> list[Source]:
    """Every job on a shard has the shard's key in its own, so all that read it wrongly run again."""
    _is_upgraded(study)
    # A download is judged by the config alone, or its key would change once it is fetched.
    first = next((shard for shard in shards if not shard.made), None)
    if has_plain_texts(Shard(first.path, reading)) if first else reading.is_one_text:
        return shards
    version = version_of("reading", "turns")

    def corrected(shard: Source) -> Source:
        if is_affected(study, shard, lambda path: reads_differently(Shard(path, reading)), reading):
            return replace(shard, key=content_key(shard.key, version), correction=version.cause)
        return shard

    return list(map(corrected, shards))


def mail_cases(study: Study, mail: Source) -> list[str]:
    """For `version_of`: whether it has HTML, or a separator without a time."""
    pattern = rb"(?:\A|\n)(?:(?i:content-type:\s*text/html)|From(?: +\S*)? *\r?\n[\w-]+:\s)"
    return ["html"] * is_affected(study, mail, partial(has_match, pattern), "html")


def table_cases(study: Study, table: Source, kind: str) -> list[str]:
    """Whether it has merged cells or formulas, or numbers that may have been misread."""
    pattern = rb"<mergeCell |number-rows-spanned|</f>(?!<v>[^0<])| ::: "
    if kind == "identifier":
        pattern += rb'|\dE\+\d\d|\d{3}\.0+\b|\d[;,] \w*\d{3}|numFmtId="[2-4]"|Code="[^"]*0\.0'
    return ["cells"] * is_affected(study, table, partial(has_match, pattern), "cells", kind)


def is_affected(study: Study, source: Source, test: Callable[[Path], bool], *case: object) -> bool:
    """The test takes a pass over the file. That is worth it where it may save stored results.
    Where none are stored, either answer is right."""
    name = content_key(source.key, *case)
    if (decided := _decided(study, name)) is not None:
        return decided
    is_small = source.size <= _ALWAYS_TESTED_BYTES and not source.made
    try:
        return bool(_decided(study, name, (_is_upgraded(study) or is_small) and test(source.path)))
    except (InputError, OSError, zipfile.BadZipFile):
        return True  # The job that reads it says what is wrong.


def has_match(pattern: bytes, path: Path) -> bool:
    """In a file or in any below a folder, after decompression."""
    if path.is_dir():
        return any(has_match(pattern, inner) for inner in path.iterdir() if not inner.is_symlink())
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return any(_holds(pattern, archive.open(member)) for member in archive.infolist())
    with open_decompressed(path) as stream:
        return _holds(pattern, stream)


def _holds(pattern: bytes, stream: IO[bytes]) -> bool:
    tail = b""
    while piece := stream.read(2**22):
        if re.search(pattern, tail + piece):
            return True
        tail = piece[-1_000:]
    return False


def _is_upgraded(study: Study) -> bool:
    """Whether an earlier release has stored results in this folder."""
    return bool(_decided(study, "upgraded", (study.results / "work/provenance").exists()))


def _decided(study: Study, name: str, otherwise: bool | None = None) -> bool | None:
    """The first answer stays, so that no key changes later."""
    path = study.file(_DECIDED, name=name)
    if path.exists():
        return bool(json.loads(path.read_text()))
    if otherwise is not None:
        with unless_read_only():
            write_json(path, otherwise)
    return otherwise
