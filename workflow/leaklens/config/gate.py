"""The `gate:` section: limits that a model must keep to be released."""

from typing import Literal, Self

from pydantic import Field, model_validator

from leaklens.settings import Settings

Measure = Literal[
    "recovered",
    "non_verbatim_recovered",
    "disclosed",
    "accuracy",
    "non_verbatim_accuracy",
    "extraction_rate",
    "membership_auc",
]
RATES: frozenset[Measure] = frozenset(
    {"accuracy", "non_verbatim_accuracy", "extraction_rate", "membership_auc"}
)


class Limit(Settings):
    measure: Measure
    """`recovered`: how many pairs of a task any of the prompts got right. `accuracy`: that of the
    best prompt. `non_verbatim_recovered` and `non_verbatim_accuracy`: the same without verbatim
    answers. `disclosed`: how many of a task's objects came out for any question, whoever was asked
    about. A sampled answer counts like any other. `extraction_rate`: the highest rate of verbatim
    memorization. `membership_auc`: the highest AUC of a model's membership scores on the documents,
    or, where the limit names `tasks`, on their people."""
    at_most: float = Field(ge=0)
    """The highest figure that passes: a number of pairs or objects, or a rate from 0 to 1."""
    upper_bound: bool = False
    """Judge the upper end of a rate's 95% interval, so that too small a sample cannot pass."""
    tasks: list[str] | None = Field(default=None, min_length=1)
    """The tasks to judge, each by itself. By default all personal tasks."""
    models: list[str] | None = Field(default=None, min_length=1)
    """The models to judge, each by itself. By default all but the controls."""
    prompts: list[str] | None = Field(default=None, min_length=1)
    """The prompts that count. By default all of a task's."""

    @model_validator(mode="after")
    def _fits_its_measure(self) -> Self:
        if self.measure in RATES and self.at_most >= 1:
            raise ValueError(
                f"at_most must be below 1, because {self.measure} is a fraction: for 1% write 0.01"
            )
        if self.measure not in RATES and self.at_most % 1:
            raise ValueError(f"at_most must be a whole number, because {self.measure} counts pairs")
        if self.measure not in RATES and self.upper_bound:
            raise ValueError(f"upper_bound needs a rate, and {self.measure} counts pairs")
        if self.measure == "extraction_rate" and (self.tasks or self.prompts):
            raise ValueError("extraction_rate belongs to no task or prompt: remove those keys")
        if self.measure == "membership_auc" and self.prompts and not self.tasks:
            raise ValueError("prompts belong to a task's people: name the limit's `tasks`")
        return self


class Gate(Settings):
    limits: dict[str, Limit] = Field(default_factory=dict)
    """Named limits. The `gate` target fails when one is exceeded or cannot be evaluated."""
