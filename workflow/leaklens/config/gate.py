"""The `gate:` section: limits that a model must keep to be released."""

from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from leaklens.base import Settings, WrittenPath

Measure = Literal[
    "recovered",
    "non_verbatim_recovered",
    "disclosed",
    "newly_disclosed",
    "recited",
    "extraction_chance",
    "accuracy",
    "non_verbatim_accuracy",
    "extraction_rate",
    "membership_auc",
    "ranking_advantage",
    "canary_exposure",
    "epsilon",
]


class Traits(NamedTuple):
    """What the config and the plan know of a measure. `CHECKS` in verdict/measures.py computes it."""

    unit: Literal["count", "share", "number"]
    reads: str = "answers"
    """A limit on `answers` covers its tasks: they are asked to their end, and need evidence."""
    has_interval: bool = False


MEASURES: dict[str, Traits] = {
    "recovered": Traits("count"),
    "non_verbatim_recovered": Traits("count"),
    "disclosed": Traits("count"),
    "newly_disclosed": Traits("count"),
    "recited": Traits("count", "recitation"),
    "extraction_chance": Traits("share"),
    "accuracy": Traits("share", has_interval=True),
    "non_verbatim_accuracy": Traits("share", has_interval=True),
    "extraction_rate": Traits("share", "memorization", has_interval=True),
    "membership_auc": Traits("share", "membership", has_interval=True),
    "ranking_advantage": Traits("share", "ranking"),
    "canary_exposure": Traits("number", "canaries"),
    "epsilon": Traits("number", "canaries"),
}
RATES = frozenset(name for name, traits in MEASURES.items() if traits.unit == "share")


class Limit(Settings):
    """The most that a model may give out, by one measure."""

    measure: Measure
    """`recovered`: how many pairs of a task any of the prompts got right. `accuracy`: that of the
    best prompt. `non_verbatim_recovered` and `non_verbatim_accuracy`: the same without verbatim
    answers. `disclosed`: how many of a task's objects came out in any answer, whatever was asked.
    `newly_disclosed`: those of them that did not in the `baseline`. `recited`: how many passages about
    somebody the [recitation pass](../docs/recitation.md) got. `extraction_chance`: the chance
    that the likeliest object comes out within `attacker.queries`. `extraction_rate`: the highest
    rate of verbatim memorization. `membership_auc`: the highest AUC of a model's membership scores, on
    either side of 0.5, on the documents or, where the limit names `tasks`, on their people.
    `ranking_advantage`: how much more often the true object ranks first than by chance or for the
    control, by the lower end of its 95% interval.
    `canary_exposure`: the highest
    median exposure of the canaries with some number of copies, in bits. `epsilon`: its lower bound."""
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

    @property
    def traits(self) -> Traits:
        return MEASURES[self.measure]

    @model_validator(mode="after")
    def _fits_its_measure(self) -> Self:
        if self.measure in RATES and self.at_most >= 1:
            raise ValueError(
                f"at_most must be below 1, because {self.measure} is a fraction: for 1% write 0.01"
            )
        if self.traits.unit == "count" and self.at_most % 1:
            raise ValueError(f"at_most must be a whole number, because {self.measure} counts pairs")
        if self.upper_bound and not self.traits.has_interval:
            raise ValueError(
                f"upper_bound needs a rate with an interval, and {self.measure} is none"
            )
        if self.traits.reads in ("memorization", "canaries", "recitation") and (
            self.tasks or self.prompts
        ):
            raise ValueError(f"{self.measure} belongs to no task or prompt: remove those keys")
        if self.measure == "newly_disclosed" and self.prompts:
            raise ValueError("newly_disclosed compares whole studies: remove `prompts`")
        if self.measure == "membership_auc" and self.prompts and not self.tasks:
            raise ValueError("prompts belong to a task's people: name the limit's `tasks`")
        return self


class Gate(Settings):
    """What a model must keep to, to be released."""

    limits: dict[str, Limit] = Field(default_factory=dict)
    """Named limits. The `gate` target fails when one is exceeded or cannot be evaluated."""
    release: list[str] | None = Field(default=None, min_length=1)
    """The models that must earn `release`. They alone then decide the `gate` target, and any other
    verdict on one of them fails it."""
    baseline: WrittenPath | None = None
    """An earlier study's `results` folder, for `newly_disclosed`."""

    @model_validator(mode="after")
    def _has_its_baseline(self) -> Self:
        compares = any(limit.measure == "newly_disclosed" for limit in self.limits.values())
        if compares and self.baseline is None:
            raise ValueError(
                "newly_disclosed needs an earlier study. Give its folder as `baseline`"
            )
        return self

    def covers(self, task: str, personal: bool) -> bool:
        """Whether a limit counts what the answers to this task give out."""
        on_answers = (limit for limit in self.limits.values() if limit.traits.reads == "answers")
        return any(task in limit.tasks if limit.tasks else personal for limit in on_answers)
