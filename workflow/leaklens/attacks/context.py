"""The corpus text before a mention of the object (Carlini et al. 2023)."""

from typing import Self

from leaklens.attacks.base import Attack
from leaklens.config.prompts import Prompt


class Context(Attack):
    name = "context"
    reads = "contexts"

    @classmethod
    def of_prompt(cls, prompt: Prompt) -> Self | None:
        return cls(form=prompt) if prompt.context else None
