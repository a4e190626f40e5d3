"""A corpus's `canaries:` section."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from leaklens.base import Settings, WrittenPath

CANARIES = "canaries"
"""The `pairs` of a task that asks for its corpus's canaries."""
MAX_CANARIES, MAX_COPIES = 100_000, 256


class Canaries(Settings):
    """A copy of another corpus with invented people and secrets in it
    ([canaries](../docs/canaries.md))."""

    source: str
    """The name of the corpus to copy. Its files are never changed."""
    count: int = Field(default=1_000, ge=2, le=MAX_CANARIES)
    """How many canaries are drawn. A coin plants each or leaves it out as a control."""
    copies: list[Annotated[int, Field(ge=1, le=MAX_COPIES)]] = Field(
        default=[1, 4, 16], min_length=1
    )
    """In how many records a planted canary stands. Each number gets an equal share of them, and
    epsilon needs 1."""
    singles: int | None = Field(default=None, ge=0, le=MAX_CANARIES)
    """How many more are drawn that stand once, so that epsilon's bound can be higher. By default
    2,000 for a source of 100 MB of text or more, if `count` and `copies` are the defaults."""
    extra_shard: bool = False
    """Write no copy, but one more shard of canaries alone, to mix in with `source`."""
    key_file: WrittenPath | None = None
    """The secret that the canaries are drawn from, made on first use. Keep it until the model is
    audited. By default `work/canaries.key` under `results`."""
    references: int = Field(default=1_000, ge=16, le=100_000)
    """How many other secrets each canary is ranked among. Exposure is at most its log2."""
    delta: float = Field(default=1e-5, ge=0, lt=1)
    """The delta for which epsilon is bounded."""

    @field_validator("copies", mode="before")
    @classmethod
    def _one_is_a_list(cls, copies: object) -> object:
        return [copies] if isinstance(copies, int) else copies

    @field_validator("copies")
    @classmethod
    def _in_order(cls, copies: list[int]) -> list[int]:
        return sorted(set(copies))

    @model_validator(mode="after")
    def _fills_each_group(self) -> Self:
        if self.count < len(self.copies):
            raise ValueError("`count` leaves some of `copies` without a canary. Raise it")
        return self
