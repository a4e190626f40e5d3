"""A model's `unlearn:` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, StringConstraints, model_validator

from leaklens.base import Settings
from leaklens.config.controlled import Lora, Training

_SHARED = ("corpus", "held_out", "seed", "lora", "dtype", "context", "batch_size", "learning_rate")


class Unlearning(Settings):
    """Another model, trained to forget by NPO with a retain loss
    ([unlearning](../docs/mitigations.md#unlearning)). An adapter stays an adapter."""

    model: str
    """The name of the model to start from. Its files are never changed."""
    corpus: str
    """The name of the corpus that it learned from. All that is not to be forgotten is retained."""
    held_out: str | None = None
    """The name of a corpus of other documents, on which the loss is measured."""
    people: list[Annotated[str, StringConstraints(strip_whitespace=True, min_length=3)]] = []
    """Forget these people: their objects in `tasks`, by default in every personal task, and what
    follows their names elsewhere. The manifest and the report do not show this list."""
    tasks: list[str] = []
    """Without `people`, forget all objects of these tasks."""
    inventory: bool = False
    """Add the inventory's tasks to `tasks`."""
    twin: str | None = None
    """The name of a model that was trained without them, to compare with. By default one that was
    trained on a copy of `corpus` from which the same is scrubbed."""
    beta: PositiveFloat = 0.1
    """NPO's beta. The larger, the sooner it lets go of a text that has become less likely."""
    retain_weight: float = Field(default=10.0, ge=0)
    """The weight of the usual loss on retained text, per token, against NPO's per passage."""
    steps: PositiveInt | None = None
    """Optimizer steps. By default ten passes over what is to be forgotten, and at least 100."""
    batch_size: PositiveInt = 8
    """Passages to forget in one step, and as many sequences to retain."""
    learning_rate: PositiveFloat | None = None
    """AdamW's peak rate. By default 0.0003, and for a whole model at most 0.04 / its width."""
    context: int = Field(default=256, ge=8)
    """Tokens in a sequence."""
    lora: Lora | None = None
    """Leave a whole model as it is, and train an adapter on it."""
    dtype: Literal["float32", "bfloat16"] | None = None
    """The precision of the frozen weights under an adapter, as for `train`."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Decides the order of the texts."""

    @model_validator(mode="after")
    def _forgets_something(self) -> Self:
        if not (self.people or self.tasks or self.inventory):
            raise ValueError(
                "nothing would be forgotten. Name `people` or `tasks`, or set `inventory`"
            )
        if self.held_out == self.corpus:
            raise ValueError("held_out must be another corpus than the one trained on")
        return self

    @property
    def training(self) -> Training:
        """The settings that it shares with a fine-tune, which the workflow takes it for."""
        return Training(base=self.model, **{key: getattr(self, key) for key in _SHARED})

    @classmethod
    def of(cls, training: Training, **own: Any) -> "Unlearning":
        """Put the section together again in a job, which gets no name of a task or person."""
        shared = {key: getattr(training, key) for key in _SHARED}
        return cls.model_construct(model=training.base or "", **shared, **own)
