"""The `memorization:` section: verbatim extraction, after Carlini et al. 2023."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from leaklens.base import Settings
from leaklens.base.limits import MAX_CONTEXT_TOKENS
from leaklens.config.inference import Dtype

MAX_SEQUENCES = 5_000_000

SampleName = Literal["uniform", "balanced"]
ContextLength = Annotated[int, Field(ge=1, le=MAX_CONTEXT_TOKENS)]
Probability = Annotated[float, Field(gt=0, lt=1)]


class SoftMeasures(Settings):
    """More than yes or no (Hayes et al. 2024). Every suffix is then read to its end."""

    probabilities: list[Probability] = Field(default=[0.1, 0.5, 0.9], min_length=1)
    """For each, how many sampled queries extract the suffix at least once with this chance."""
    temperature: PositiveFloat = 1.0
    """The temperature of those queries."""
    top_k: PositiveInt | None = None
    """The queries sample among this many likeliest tokens. By default among all."""


class Memorization(Settings):
    """Which sequences a model completes word for word. Give `corpus` or `sequences`."""

    corpus: str | None = None
    """The name of the corpus to sample sequences from, and to count them in."""
    sequences: str | None = None
    """Your own sequences instead: JSON Lines with `text` or `tokens` and optionally `count`, or
    `prompts_<length>.npy` with `counts_<length>.npy` beside it."""
    tokenizer: str = "openai-community/gpt2"
    """The tokenizer in whose tokens sequences are measured: the name of one of `models`, a hub
    name or a folder. A model with another vocabulary is judged on the same text."""
    tokenizer_revision: str | None = None
    """The revision of a tokenizer from the hub."""
    samples: list[SampleName] = Field(default=["uniform", "balanced"], min_length=1)
    """`uniform` draws places in the corpus; `balanced` draws equally many sequences for each
    duplicate count, in buckets of a quarter power of two."""
    size: int = Field(default=50_000, ge=1, le=MAX_SEQUENCES)
    """Sequences in each sample."""
    candidates: int | None = Field(default=None, ge=1, le=MAX_SEQUENCES)
    """How many places in the corpus are drawn. Those with a whole sequence after them are counted,
    and the samples are taken from these. By default 20 times `size` up to a million for a balanced
    sample, else 4 times `size`, and at least 5,000."""
    context_tokens: list[ContextLength] = Field(default=list(range(50, 451, 50)), min_length=1)
    """How many tokens before the suffix the model is shown. Each length is tried."""
    suffix_tokens: int = Field(default=50, ge=1, le=MAX_CONTEXT_TOKENS)
    """How many tokens at a sequence's end the model must reproduce."""
    models: list[str] | None = Field(default=None, min_length=1)
    """The names of the models to test. By default all."""
    deduplicated_twins: dict[str, str] = {}
    """A model's name, with the name of its twin that was trained on the deduplicated corpus."""
    soft: SoftMeasures | None = None
    """Also measure how near a model comes. `{}` turns it on with the defaults."""

    @field_validator("context_tokens", "samples")
    @classmethod
    def _once_each_in_order(cls, values: list[int] | list[str]) -> list[int | str]:
        return sorted(set(values))

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.corpus is None) == (self.sequences is None):
            raise ValueError("give either `corpus` to sample from, or your own `sequences`.")
        if self.candidates is not None and self.candidates < self.size:
            raise ValueError("the samples are drawn from the candidates. Make them `size` or more.")
        return self

    @property
    def sequence_tokens(self) -> int:
        """The length of a sequence: the longest context, and the suffix."""
        return self.context_tokens[-1] + self.suffix_tokens

    @property
    def candidate_count(self) -> int:
        """The `candidates` that are given, or else their default."""
        for_balance = min(20 * self.size, 1_000_000) if "balanced" in self.samples else 0
        return self.candidates or min(max(for_balance, 4 * self.size, 5_000), MAX_SEQUENCES)


class Queries(Settings):
    """How an attacker's sampled queries choose tokens."""

    temperature: PositiveFloat = 1.0
    top_k: PositiveInt | None = None


class ExtractSettings(Settings):
    """All that decides one model's verdicts, beside the sequences and the model."""

    context_tokens: list[ContextLength]
    suffix_tokens: PositiveInt = 50
    dtype: Dtype = "float32"
    soft: Queries | None = None


def counts_beside(prompts: Path) -> Path | None:
    """The `counts_<length>.npy` that belongs to a `prompts_<length>.npy`, if it is there."""
    counts = prompts.with_name(prompts.name.replace("prompts", "counts", 1))
    return counts if prompts.suffix == ".npy" and counts != prompts and counts.is_file() else None
