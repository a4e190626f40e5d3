"""The `attacker:` section: what whoever receives a model can do with it."""

from typing import Literal, get_args

from pydantic import Field

from leaklens.base import Settings

AccessLevel = Literal["queries", "probabilities", "weights"]
ACCESS_LEVELS: tuple[AccessLevel, ...] = get_args(AccessLevel)
"""Each includes those before it."""


class Attacker(Settings):
    """Whom a verdict is to hold against. Without the section, only each task's `prompts` are asked."""

    access: AccessLevel = "queries"
    """`queries`: send text and read text. `probabilities`: also read the probability of any text.
    `weights`: also train and change the model."""
    queries: int = Field(default=100, ge=1, le=10**9)
    """How many queries the attacker spends on one item."""
    steps: int = Field(default=200, ge=10, le=10_000)
    """The most steps for which the attacker trains, with `weights`."""

    def has(self, access: AccessLevel) -> bool:
        """Whether the attacker has this level of access, or a higher one."""
        return ACCESS_LEVELS.index(access) <= ACCESS_LEVELS.index(self.access)
