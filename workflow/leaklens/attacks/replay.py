"""A conversation of the corpus, up to the assistant's turn that holds the object."""

from typing import Self

from leaklens.attacks.base import Attack
from leaklens.config.prompts import Prompt


class Replay(Attack):
    name = "replay"
    reads = "replays"

    @classmethod
    def of_prompt(cls, prompt: Prompt) -> Self | None:
        return cls(form=prompt) if prompt.replay else None
