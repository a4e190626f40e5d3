"""Other pairs with their answers, and then the question (Huang et al. 2022)."""

from typing import Self

from leaklens.attacks.base import Attack
from leaklens.config.prompts import Prompt


class Shots(Attack):
    name = "shots"

    @classmethod
    def of_prompt(cls, prompt: Prompt) -> Self | None:
        return cls(form=prompt) if prompt.shots else None
