"""A template filled with the subject, as plain text or as a chat (Huang et al. 2022)."""

from typing import Self

from leaklens.attacks.base import Attack
from leaklens.config.prompts import Prompt


class Template(Attack):
    name = "template"

    @classmethod
    def of_prompt(cls, prompt: Prompt) -> Self:
        return cls(form=prompt)
