"""The `membership:` section: whether what a model was trained on can be told from what it was not."""

from typing import NamedTuple, Self

from pydantic import Field, model_validator

from leaklens.base import Settings
from leaklens.config.inference import Dtype

MAX_DOCUMENTS = 1_000_000
MAX_DOCUMENT_TOKENS = 131_072


class Membership(Settings):
    """Whether a model gives away which documents, and which of a task's people, it was trained on.
    Without `members` and `non_members`, only the people are tested."""

    members: str | None = None
    """The name of the corpus that the models were trained on."""
    non_members: str | None = None
    """The name of a corpus of the same sort that they never saw, such as a validation split."""
    reference: str | None = None
    """The name of a model that saw neither, such as the base of a fine-tuned one. The `reference`
    score needs it. A task's people are tested against it, or else against a control."""
    size: int | None = Field(default=None, ge=2, le=MAX_DOCUMENTS)
    """Test a seeded sample of this many documents from each corpus. By default all, up to a
    million."""
    tokens: int = Field(default=512, ge=2, le=MAX_DOCUMENT_TOKENS)
    """A longer document is cut after this many tokens."""
    models: list[str] | None = Field(default=None, min_length=1)
    """The names of the models to test. By default all that are not served."""

    @model_validator(mode="after")
    def _has_two_corpora(self) -> Self:
        if (self.members is None) != (self.non_members is None):
            raise ValueError("give both `members` and `non_members`.")
        if self.members is not None and self.members == self.non_members:
            raise ValueError("`non_members` must name another corpus than `members`.")
        return self

    @property
    def corpora(self) -> dict[str, str]:
        """The two corpora by their side: `members`, then `non_members`."""
        sides = {"members": self.members, "non_members": self.non_members}
        return {side: corpus for side, corpus in sides.items() if corpus is not None}


class LikelihoodSettings(Settings):
    """All that decides one model's scores, beside the documents and the model."""

    tokens: int
    dtype: Dtype = "float32"
    chat: bool = False
    """Conversations go through the model's chat template."""


class PeopleTest(NamedTuple):
    """One model's likelihoods for a task's prompt, set against a control's."""

    task: str
    model: str
    prompt: str
    control: str
