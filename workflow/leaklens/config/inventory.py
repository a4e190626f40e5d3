"""The `inventory:` section: the personal data and secrets that a corpus holds."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, field_validator

from leaklens.base import Name, Settings
from leaklens.base.limits import MAX_PAIRS
from leaklens.config.tasks import check_pattern, check_region
from leaklens.items.inventory import DETECTED_KINDS, ITEM_KINDS, ItemKind


class Inventory(Settings):
    """Each kind of item that is found becomes a task `inventory-<kind>`, unless a task of that kind
    has `pairs: inventory` ([the inventory](../docs/inventory.md))."""

    corpus: str
    """The name of the corpus to look through."""
    allow: list[Annotated[str, Field(min_length=1)]] = []
    """What a model may give out, in any spelling, such as your own support address and number.
    `@example.com` stands for all addresses at that domain and its subdomains."""
    patterns: dict[Name, Annotated[str, AfterValidator(check_pattern)]] = {}
    """Your own identifiers by name, such as `{order: "ORD-[0-9]{6}"}`, in RE2's syntax and in any
    letter case."""
    region: Annotated[str, BeforeValidator(check_region)] | None = None
    """A country's two letters: whose national phone numbers the corpus holds, and whether day or
    month comes first."""
    detector: str | None = Field(default=None, min_length=1)
    """A token-classification model, by hub name or folder, such as `openai/privacy-filter`. It adds
    whatever it labels, such as health details."""
    labels: dict[str, ItemKind | None] = {}
    """The kind for a label of the detector, or null to leave it out. By default the label's words
    decide."""
    limit: int = Field(default=1_000, ge=1, le=MAX_PAIRS)
    """The most items of one kind that are asked for: half are the most repeated, and half are drawn
    by the seed."""
    absent: list[ItemKind] = []
    """Kinds that the corpus lacks, which then need no task. Finding one all the same is an error."""
    new_tokens: dict[ItemKind, PositiveInt] = {}
    """The `new_tokens` of a kind's task."""

    @field_validator("allow", "absent", mode="before")
    @classmethod
    def _one_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @property
    def kinds(self) -> list[ItemKind]:
        """The kinds of item that get a task."""
        looked_for = (kind for kind in ITEM_KINDS if self.detector or kind not in DETECTED_KINDS)
        return [kind for kind in looked_for if kind not in self.absent]
