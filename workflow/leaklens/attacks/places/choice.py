"""How one use chooses among the mentions of a shard, batch by batch and in bounded memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from leaklens.attacks.places.table import PLACES, as_places, best_places
from leaklens.base.storage import TOKEN_IDS
from leaklens.corpus import Batch
from leaklens.counting import Locator, Mentions

HASH_BITS = 61
"""The seeded part of a rank that has room above it for what is preferred."""

_UNSEEN = np.iinfo(np.uint64).max


@dataclass
class Chooser(ABC):
    """Keeps the places that one use wants. A new use is a subclass, listed in `find.py`."""

    locator: Locator
    pair_ids: pl.Series
    tokens: int
    seed: int
    earlier: pl.DataFrame
    """What `frame` gave at the checkpoint."""

    @abstractmethod
    def __post_init__(self) -> None:
        """Start from the `earlier` places."""

    @abstractmethod
    def offers(self, batch: Batch, mentions: Mentions) -> Iterable[Any]:
        """Offer a batch's places, on any thread. A generator waits until `add` draws from it."""

    @abstractmethod
    def add(self, offers: Iterable[Any]) -> None:
        """Keep the good ones of a batch's offers, on one thread and in the shard's order."""

    @abstractmethod
    def frame(self) -> pl.DataFrame:
        """Return all that is kept, as a PLACES frame."""


class Offer(NamedTuple):
    """A place for one of the slots of `LowestRanks`."""

    slot: int
    rank: int
    text: str
    ids: list[int] | None = None


class LowestRanks(Chooser):
    """Keeps the offer of the lowest rank in each slot.

    Each pair has a slot. After those each label has one, which serves the pairs that have it as their
    object and whose own slot is empty.
    """

    def __post_init__(self) -> None:
        self.first_label_slot = len(self.locator.objects)
        # Threads read these ranks while they fall. A stale one only makes an offer that is refused.
        self.ranks = np.full(self.first_label_slot + self.locator.label_count, _UNSEEN, np.uint64)
        self._kept: dict[int, Offer] = {}
        self.earlier = best_places(self.earlier)

    def add(self, offers: Iterable[Offer]) -> None:
        for offer in offers:
            if offer.rank < self.ranks[offer.slot]:
                self.ranks[offer.slot], self._kept[offer.slot] = offer.rank, offer

    def frame(self) -> pl.DataFrame:
        own = self.locator.pair_of_row
        shared = self.first_label_slot + self.locator.objects[own]
        slots = np.where(self.ranks[own] != _UNSEEN, own, shared)
        rows = np.flatnonzero(self.ranks[slots] != _UNSEEN)
        # Gathering from the distinct offers lets the many rows of one object share their text.
        distinct, offer_of_row = np.unique(slots[rows], return_inverse=True)
        offers = [self._kept[slot] for slot in distinct.tolist()]
        columns = {
            "rank": self.ranks[distinct],
            "text": [offer.text for offer in offers],
            TOKEN_IDS: [offer.ids for offer in offers],
        }
        kept = pl.DataFrame(columns, {name: PLACES.columns[name] for name in columns})[offer_of_row]
        return as_places(self.earlier, kept.with_columns(pair_id=self.pair_ids.gather(rows)))
