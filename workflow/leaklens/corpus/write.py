"""Writing a shard in the Pile's format."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from leaklens.base import ZSTD
from leaklens.base.storage import replacing


def write_shard(path: Path, records: Iterable[Mapping[str, Any]], *, private: bool) -> None:
    """Write a .jsonl.zst atomically. Equal records give equal bytes."""
    with (
        replacing(path, private=private) as partial,
        partial.open("wb") as file,
        ZSTD.writer(file) as stream,
    ):
        for record in records:
            stream.write(_encode(record) + b"\n")


def _encode(record: Mapping[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(record)
    except UnicodeEncodeError:  # A lone surrogate, which only an escape can hold.
        return json.dumps(record, default=str).encode()
