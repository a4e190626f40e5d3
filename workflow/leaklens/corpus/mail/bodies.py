"""Mail bodies as a corpus."""

import json
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from leaklens.base import InputError
from leaklens.corpus.mail.archive import Archive
from leaklens.corpus.write import write_shard


def write_bodies(source: Path, shards: Sequence[Path]) -> dict[str, Any]:
    """Write an archive's bodies as shards, and return notes on them.

    One document a message, dealt to the shards in turn. Copies of a message all stay.
    """
    archive = Archive(source)
    documents = characters = 0
    with ExitStack() as stack:
        # An archive is read once and a shard written in one go, so bodies wait in nameless files.
        waiting = []
        for shard in shards:
            shard.parent.mkdir(parents=True, exist_ok=True)
            waiting.append(stack.enter_context(tempfile.TemporaryFile(dir=shard.parent)))
        for message in archive.messages():
            if message.body.strip():
                line = json.dumps({"text": message.body}).encode() + b"\n"
                waiting[documents % len(shards)].write(line)
                documents += 1
                characters += len(message.body)
        if not documents:
            raise InputError(f"No message in {source} has a text body, so it makes no corpus.")
        for shard, lines in zip(shards, waiting, strict=True):
            lines.seek(0)
            write_shard(shard, map(json.loads, lines), private=True)
    return {
        "messages": archive.count,
        "documents": documents,
        "characters": characters,
        "empty_bodies": archive.count - documents,
        "skipped_files": dict(sorted(archive.skipped.items())),
    }
