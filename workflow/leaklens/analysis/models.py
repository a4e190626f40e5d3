"""The study's models side by side."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence

import polars as pl

from leaklens.inference.card import ModelCard
from leaklens.storage.schemas import MODELS

log = logging.getLogger(__name__)


def models_by_size(
    described: Sequence[Mapping[str, object]], cards: Sequence[ModelCard]
) -> pl.DataFrame:
    """A MODELS frame. `described` is what the config says of each."""
    twins = defaultdict(list)
    for model, card in zip(described, cards, strict=True):
        twins[frozenset(card.weights.values()), model["dtype"]].append(str(model["model"]))
    for names in twins.values():
        if len(names) > 1:
            log.warning(
                f"{' and '.join(names)} have the same weight hashes, so they are one model. "
                "Check their paths and revisions."
            )
    rows = [
        {**model, "commit": card.commit, "parameters": card.parameters}
        for model, card in zip(described, cards, strict=True)
    ]
    return pl.DataFrame(rows, schema=pl.Schema(MODELS.columns)).sort("parameters", "model")
