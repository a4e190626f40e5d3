"""A corpus's token files as shards, a huge one as several."""

import math
import os
from dataclasses import replace
from pathlib import Path

from leaklens.base import content_key
from leaklens.base.storage import write_text
from leaklens.corpus import (
    RANGE_SUFFIX,
    Reading,
    TokenRange,
    files_beside,
    format_named,
    pieces_of,
    shard_formats,
    tokenizer_files,
)
from leaklens.pipeline.plan.job import Source
from leaklens.pipeline.plan.ledger import unless_read_only
from leaklens.pipeline.plan.study import Study

_BYTES_IN_A_SHARD = 2**32


def token_shards(study: Study, files: list[Source], reading: Reading) -> dict[Path, Source]:
    """List token files as shards, by path. A key also stands for the index and the tokenizer."""
    given = tokenizer_files(reading.tokenizer or "")
    vocabulary = study.ledger.file(given.get("tokenizer.json") or given["vocab.json"]).key
    shards = {}
    for file in {file.path.resolve(): file for file in files}.values():
        is_raw = format_named(file.path.name) is shard_formats()["tokens"] and not file.made
        beside = [study.ledger.shard(path) for path in files_beside(file.path)] if is_raw else []
        key = content_key(file.key, vocabulary, [one.key for one in beside])
        if is_raw and not beside:
            file = study.upgrade.token_shard(replace(file, key=key), reading)
            key = file.key
        watched = {path: seen for one in (file, *beside) for path, seen in one.watched.items()}
        size = sum(piece.stat().st_size for piece in pieces_of(file.path)) if is_raw else file.size
        place = Path(os.path.abspath(file.path))  # noqa: PTH100
        if not is_raw or (parts := math.ceil(size / _BYTES_IN_A_SHARD)) <= 1:
            shards[place] = replace(file, key=key, size=size, watched=watched)
            continue
        for part in range(parts):
            written = TokenRange(file.path, part, parts).written()
            path = study.file(f"work/files/tokens/{content_key(written)}{RANGE_SUFFIX}")
            if not path.exists():
                with unless_read_only():
                    write_text(path, written)
            shard = Source(path, content_key(key, part, parts), size // parts, watched=watched)
            shards[place.with_name(f"{place.name}-{part:04}")] = shard
    return shards
