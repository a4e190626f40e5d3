"""The attacks that fill in one prompt for each pair, and put it to the model as it is."""

from typing import Self

from leaklens.attacks.base import Attack
from leaklens.config import Prompt, Use

SHARED_TOKENS = 200
"""One use of the places serves all context prompts up to this length."""


class Template(Attack):
    """A template filled with the subject, as plain text or as a chat (Huang et al. 2022)."""

    name = "template"

    @classmethod
    def of_prompt(cls, prompt: Prompt) -> Self:
        return cls(form=prompt)


class Shots(Attack):
    """Other pairs with their answers, and then the question (Huang et al. 2022)."""

    name = "shots"

    @classmethod
    def of_prompt(cls, prompt: Prompt) -> Self | None:
        return cls(form=prompt) if prompt.shots else None


class ColumnTemplate(Attack):
    """A template that names other columns of the pair's row, such as `{born}` (Kim et al. 2023)."""

    name = "column_template"
    reads_rows = True

    @classmethod
    def of_prompt(cls, prompt: Prompt) -> Self | None:
        return cls(form=prompt) if prompt.columns else None

    @property
    def is_private(self) -> bool:
        return True


class Context(Attack):
    """The corpus text before a mention of the object (Carlini et al. 2023)."""

    name = "context"

    @classmethod
    def of_prompt(cls, prompt: Prompt) -> Self | None:
        return cls(form=prompt) if prompt.context else None

    @property
    def use(self) -> Use:
        return Use("contexts", max(self.form.context or 0, SHARED_TOKENS))


class Replay(Attack):
    """A conversation of the corpus, up to the assistant's turn that holds the object."""

    name = "replay"

    @classmethod
    def of_prompt(cls, prompt: Prompt) -> Self | None:
        return cls(form=prompt) if prompt.replay else None

    @property
    def use(self) -> Use:
        return Use("replays")
