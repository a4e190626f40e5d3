"""Settings of the scan, of the search for places, and of the counts made from scans."""

from itertools import pairwise
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from leaklens.base import Settings
from leaklens.base.limits import MAX_DISTANCE
from leaklens.base.text import Match, Spellings
from leaklens.corpus import Reading
from leaklens.items.kinds import KINDS, Matching

Engine = Literal["fast", "reference"]
Distance = Literal["start", "gap"]
Characters = Annotated[int, Field(ge=0, le=MAX_DISTANCE)]


class SearchSettings(Settings):
    """How a task's labels are looked for in a shard."""

    kind: str
    match: Match = "word"
    spellings: Spellings | None = None
    max_distance: Characters = 200
    reading: Reading = Field(default_factory=Reading)

    @field_validator("spellings")
    @classmethod
    def _unless_default(cls, given: Spellings | None, info: ValidationInfo) -> Spellings | None:
        """A kind's default is left out of content keys, as every other default is."""
        return None if given is None or given == KINDS[info.data["kind"]].spellings else given

    @property
    def matching(self) -> Matching:
        """What counts as a mention of a label."""
        return Matching(KINDS[self.kind], self.match, self.spellings)


class ScanSettings(SearchSettings):
    """All that changes a scan's output, beside the shard and the pairs."""

    verbatim_pattern: str | None = None


class Aes(Settings):
    """The association easiness score: co-occurrences, weighted by how close they are."""

    thresholds: list[Characters] = Field(default=[10, 20, 50, 100, 200], min_length=1)
    """Distances in characters, rising. Each gets a column `cooc_<D>`."""
    weights: list[Annotated[float, Field(ge=0)]] = Field(default=[1.0, 0.5, 0.25, 0.125, 0.05])
    """For each threshold, the weight of a co-occurrence beyond the threshold before it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(near >= far for near, far in pairwise(self.thresholds)):
            raise ValueError(f"thresholds must rise, and {self.thresholds} do not")
        if len(self.weights) != len(self.thresholds):
            raise ValueError(
                f"there are {len(self.weights)} weights for {len(self.thresholds)} thresholds; "
                "give one weight for each threshold"
            )
        return self


class CountSettings(Settings):
    """How the scans' evidence is judged. A change here needs no new scan."""

    aes: Aes = Field(default_factory=Aes)
    distance: Distance = "start"
    overlap: bool = False


class Use(NamedTuple):
    """What an attack takes from the places of a task's objects."""

    name: Literal["contexts", "replays", "blanks", "own_texts"]
    tokens: int = 0
    """How much text it wants round a place, where that is a choice."""


class PlaceSettings(SearchSettings):
    """All that changes which places are kept, beside the shard and the pairs."""

    uses: list[Use]
    seed: int = 0
