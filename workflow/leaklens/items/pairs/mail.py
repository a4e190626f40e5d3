"""Pairs from a mail archive."""

import hashlib
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.corpus import Archive, Message
from leaklens.items.kinds.catalogue import Kind
from leaklens.items.people.candidates import Tally
from leaklens.items.people.rules import rules_for

# Enron's copies of one message differ in Message-ID and X-Folder.
_SAME_IN_COPIES = ("from", "to", "cc", "date", "subject", "x-from", "x-to", "x-cc")


def read_mail(source: Path, kind: Kind) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Find an archive's pairs. A message that sits in several folders has one vote."""
    find = rules_for(kind, str(source)).in_message
    archive, tally = Archive(source), Tally()
    seen: set[bytes] = set()
    for message in archive.messages():
        fingerprint = _fingerprint(message)
        if fingerprint not in seen:
            seen.add(fingerprint)
            tally.add(find(message), kind)
    pairs, dropped = tally.pairs()
    return pairs, {
        "source": "mail",
        "messages": archive.count,
        "duplicate_messages": archive.count - len(seen),
        "skipped_files": dict(sorted(archive.skipped.items())),
        "candidates": tally.candidates,
        "dropped": dropped,
    }


def _fingerprint(message: Message) -> bytes:
    parts = [*(message.headers.get(name, "") for name in _SAME_IN_COPIES), message.body.strip()]
    return hashlib.blake2b("\n".join(parts).encode(), digest_size=16).digest()
