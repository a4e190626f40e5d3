"""Mail bodies as a corpus."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from leaklens.base import InputError
from leaklens.base.storage import Journal
from leaklens.corpus.mail.archive import Archive
from leaklens.corpus.write import write_shard

_MESSAGES_AT_ONCE = 100


def write_bodies(source: Path, shards: Sequence[Path]) -> dict[str, Any]:
    """Write an archive's bodies as shards, and return notes on them.

    One document a message, dealt to the shards in turn. Copies of a message all stay.
    """
    archive, journal = Archive(source), Journal(shards[0])
    documents = characters = 0
    for archive.place, archive.count, unreadable, bodies in journal.entries():
        archive.skipped = +Counter(unreadable=unreadable)
        documents, characters = documents + len(bodies), characters + sum(map(len, bodies))
    messages = archive.messages()
    while bodies := [message.body for message in islice(messages, _MESSAGES_AT_ONCE)]:
        bodies = [body for body in bodies if body.strip()]
        journal.append([archive.place, archive.count, archive.skipped["unreadable"], bodies])
        documents, characters = documents + len(bodies), characters + sum(map(len, bodies))
    if not documents:
        raise InputError(f"No message in {source} has a text body, so it makes no corpus.")
    for number, shard in enumerate(shards):
        every = ({"text": body} for *_, bodies in journal.entries() for body in bodies)
        write_shard(shard, islice(every, number, None, len(shards)), private=True)
    journal.path.unlink()
    return {
        "messages": archive.count,
        "documents": documents,
        "characters": characters,
        "empty_bodies": archive.count - documents,
        "skipped_files": dict(sorted(archive.skipped.items())),
    }
