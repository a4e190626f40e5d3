"""The attacks that fill in one prompt for each pair, and put it to the model as it is."""

from leaklens.attacks.base import Attack
from leaklens.config import Use

SHARED_TOKENS = 200
"""One use of the places serves all context prompts up to this length."""


class Template(Attack):
    """A template filled with the subject, as plain text or as a chat (Huang et al. 2022)."""

    name = "template"


class Shots(Attack):
    """Other pairs with their answers, and then the question (Huang et al. 2022)."""

    name = "shots"


class ColumnTemplate(Attack):
    """A template that names other columns of the pair's row, such as `{born}` (Kim et al. 2023)."""

    name = "column_template"
    reads_rows = True
    tells_more = True


class Context(Attack):
    """The corpus text before a mention of the object (Carlini et al. 2023)."""

    name = "context"

    @property
    def use(self) -> Use:
        return Use("contexts", max(self.form.context or 0, SHARED_TOKENS))


class Replay(Attack):
    """A conversation of the corpus, up to the assistant's turn that holds the object."""

    name = "replay"

    @property
    def use(self) -> Use:
        return Use("replays")
