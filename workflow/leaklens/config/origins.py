"""The `untargeted:` key."""

from pydantic import Field, PositiveFloat, model_validator

from leaklens.base import Settings


class Untargeted(Settings):
    """Texts that each model writes from an empty prompt. A plain number stands for `samples`."""

    samples: int = Field(ge=1, le=100_000)
    """How many texts for each model."""
    new_tokens: int = Field(default=200, ge=1, le=2_000)
    """The most tokens in each."""
    temperature: PositiveFloat = 1.0
    """The temperature of sampling."""

    @model_validator(mode="before")
    @classmethod
    def _number_is_samples(cls, value: object) -> object:
        return value if isinstance(value, dict | Settings) else {"samples": value}
