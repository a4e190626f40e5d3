"""The same question many times, with sampling (Hayes et al. 2024).

A task's own `samples` are drawn with each of its prompts, and stored beside their generations.
"""

from typing import Self

from leaklens.attacks.base import Attack, budget, has_template, usual_question, wording
from leaklens.config import Config, GenerateSettings, Model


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
