"""The same question many times, with sampling (Hayes et al. 2024).

A task's own `samples` are drawn with each of its prompts, and stored beside their generations.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from leaklens.attacks.base import (
    Attack,
    Material,
    NotApplicable,
    budget,
    has_template,
    usual_question,
    wording,
)
from leaklens.attacks.own_text import OwnText
from leaklens.config import Config, GenerateSettings, Model, Prompt

if TYPE_CHECKING:
    import polars as pl


class Samples(Attack):
    """Draws as many answers to the plainest question as the attacker's budget allows."""

    name = "samples"

    @classmethod
    def added(cls, config: Config, task: str) -> dict[str, Self]:
        spec, effort = config.tasks[task], budget(config)
        if spec.samples + 1 >= effort or not has_template(config, task):
            return {}
        return {
            "samples": cls(form=wording(config, task), effort=effort),
            "samples-chat": cls(
                form=spec.prompts.get("ask") or usual_question(config, task), effort=effort
            ),
        }

    def suits(self, model: Model) -> bool:
        return bool(model.chat) == self.form.is_chat

    def settings(self, usual: GenerateSettings, model: Model) -> GenerateSettings:
        return usual.model_copy(update={"samples": self.effort - 1})


class OwnTextSamples(OwnText):
    """Gives an item with no owner as many queries to a server, from its own text.

    No question can name its owner, and a task takes no probability from a server to stand in.
    """

    name = "own_text_samples"

    @classmethod
    def added(cls, config: Config, task: str) -> dict[str, Self]:
        is_served = any(config.models[model].endpoint for model in config.models_of(task))
        is_asked = any(prompt.own_text for prompt in config.tasks[task].prompts.values())
        if not (is_served and is_asked and budget(config) > 1):
            return {}
        return {"samples-own-text": cls(form=Prompt(own_text=True), effort=budget(config))}

    def suits(self, model: Model) -> bool:
        return model.endpoint is not None

    def settings(self, usual: GenerateSettings, model: Model) -> GenerateSettings:
        return usual.model_copy(update={"samples": self.effort - 1})

    def prompts(self, material: Material) -> pl.DataFrame:
        """Keep one place of each such item: as plain text, and as a conversation if it is in one."""
        import polars as pl

        ownerless = material.pairs.filter(pl.col("subject").fill_null("") == "")["pair_id"]
        if ownerless.is_empty():
            raise NotApplicable("Every item has an owner, and is asked for by that name.")
        rows = super().prompts(material).filter(pl.col("pair_id").is_in(ownerless.implode()))
        return rows.filter(pl.struct("pair_id", pl.col("turns").is_null()).is_first_distinct())
