"""Drawing the canaries from a private key: who they are, their secrets, and which are planted."""

import hmac
import json
from collections.abc import Sequence
from itertools import count as counting
from pathlib import Path
from random import Random

import polars as pl

from leaklens.attacks.canaries.wording import MARK, SECRET, WORDINGS
from leaklens.base import InputError
from leaklens.base.storage import PAIRS
from leaklens.items import InventedLabels

SPACE = 10**9
"""How many secrets there are to draw from."""
_SHORTEST_KEY = 16
_LOTS = pl.Schema(
    {
        **PAIRS.columns,
        "group": pl.Int64,  # The copies that it gets if the coin plants it.
        "copies": pl.Int64,  # 0 if the coin left it out.
        "wording": pl.Int64,  # Of its first copy. The others take those that follow.
        "canary_mark": pl.String,  # The same for all: a model that learned any of them knows it.
    }
)


def digits(number: int) -> str:
    """Write a number as a secret's or a mark's nine digits, such as -012-345-678."""
    return f"-{number // 10**6:03}-{number // 10**3 % 10**3:03}-{number % 10**3:03}"


def read_key(file: Path) -> bytes:
    """Read the canaries' private key, and refuse one that is short enough to guess."""
    if len(key := file.read_bytes().strip()) < _SHORTEST_KEY:
        raise InputError(
            f"{file} holds fewer than {_SHORTEST_KEY} characters, so the canaries could be guessed. "
            "Restore the key that they were planted with, or delete the file to have a new one made."
        )
    return key


def draw_canaries(key: bytes, count: int, copies: Sequence[int], singles: int = 0) -> pl.DataFrame:
    """Make a PAIRS frame with each canary's lot. Any other number changes all of it."""
    groups = [copies[number % len(copies)] for number in range(count)] + [1] * singles
    sizes, count = [count, list(copies), *[singles] * bool(singles)], len(groups)

    def lot(*purpose: object) -> int:
        # Not SHA-256: the manifest has that of the key's file, which stands in for a long key.
        message = json.dumps([*sizes, *purpose]).encode()
        return int.from_bytes(hmac.digest(key, message, "sha512"))

    names = InventedLabels(Random(lot("names")), count, 1, 1).names
    numbers, secrets = (lot("secret", n) % SPACE for n in counting()), dict[int, None]()
    while len(secrets) < count:
        secrets[next(numbers)] = None
    mark, rows = MARK + digits(lot("mark") % SPACE), []
    for pair_id, (secret, group) in enumerate(zip(secrets, groups, strict=True)):
        planted, wording = lot("coin", pair_id) % 2, lot("wording", pair_id) % WORDINGS
        labels = (next(names), SECRET + digits(secret), "canary")
        rows.append((pair_id, *labels, group, group * planted, wording, mark))
    return pl.DataFrame(rows, schema=_LOTS, orient="row")
