"""The base of every config section and of every job's settings, and keys made from them."""

import hashlib
import json
import os

from pydantic import BaseModel, ConfigDict

DESCRIBE_FIELDS = "LEAKLENS_DESCRIBE_FIELDS" in os.environ
"""Whether pydantic reads the fields' docstrings. That slows every start, so only `make docs` asks."""


class Settings(BaseModel):
    """Frozen values with declared types, which refuse an unknown key."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=DESCRIBE_FIELDS,
        defer_build=True,
    )


def content_key(*parts: object) -> str:
    """A short name for all that decides a file's content. Parts are JSON values or settings.

    Settings count by what differs from their defaults, so a release that adds an option keeps
    every key. A release that changes such a default must raise the stage's version.
    """
    text = json.dumps(parts, sort_keys=True, default=_without_defaults)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def seeded_rank(seed: int, *parts: object) -> int:
    """A 63-bit pseudo-random number that is the same on every machine and in every release."""
    text = json.dumps([seed, *parts])
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def _without_defaults(value: object) -> object:
    if not isinstance(value, BaseModel):
        raise TypeError(f"{type(value).__name__} cannot be part of a content key")
    return value.model_dump(mode="json", exclude_defaults=True)
