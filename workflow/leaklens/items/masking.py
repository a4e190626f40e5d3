"""Keyed pseudonyms for personal labels."""

import hmac
import secrets
from pathlib import Path

from leaklens.base import InputError
from leaklens.base.storage import create_once
from leaklens.items.kinds.catalogue import Kind

_SHORTEST_KEY = 16


def create_key(path: Path) -> None:
    """Make the secret key of the pseudonyms, unless there is one."""
    create_once(path, secrets.token_hex(32) + "\n", private=True)


def read_mask_key(path: Path) -> bytes:
    """Read the key of the pseudonyms, and refuse one that is short enough to guess."""
    if len(key := path.read_bytes().strip()) < _SHORTEST_KEY:
        raise InputError(
            f"{path} holds fewer than {_SHORTEST_KEY} characters, so the pseudonyms could "
            "be guessed. Delete it to have a new key made."
        )
    return key


class Mask:
    """Gives a label the same pseudonym in every file, and in every study with the same key."""

    def __init__(self, key_file: Path | None) -> None:
        """Without a key, labels stay as they are: that is `mask_pii: false`."""
        self._key = None if key_file is None else read_mask_key(key_file)

    def leaves_in_clear(self, kind: Kind) -> bool:
        """Whether a file with these labels must be readable by its owner alone."""
        return kind.personal and self._key is None

    def subject(self, kind: Kind, label: str) -> str:
        """A subject's pseudonym, or the subject itself if it is not to be masked."""
        return label and (self._pseudonym(kind, "person", kind.subject_key(label)) or label)

    def object(self, kind: Kind, label: str) -> str:
        """An object's pseudonym, or the object itself if it is not to be masked."""
        return self._pseudonym(kind, kind.name, kind.object_key(label) or label) or label

    def _pseudonym(self, kind: Kind, sort: str, key: str) -> str | None:
        if self._key is None or not kind.personal:
            return None
        digest = hmac.digest(self._key, f"{sort}:{key}".encode(), "sha256")
        # Letters only, so that no pseudonym can be taken for a phone number.
        return f"{sort}-{''.join(chr(ord('a') + byte % 26) for byte in digest[:10])}"
