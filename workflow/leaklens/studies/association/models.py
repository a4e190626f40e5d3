"""The study's models side by side."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from leaklens.base.storage import MODELS
from leaklens.models import ModelCard

log = logging.getLogger(__name__)


def models_by_size(
    described: Sequence[Mapping[str, object]], cards: Sequence[ModelCard]
) -> pl.DataFrame:
    """Return a MODELS frame, smallest model first. `described` is what the config says of each."""
    twins = defaultdict(list)
    for model, card in zip(described, cards, strict=True):
        if card.weights:  # A served model has none.
            twins[frozenset(card.weights.values()), model["dtype"]].append(str(model["model"]))
    for names in twins.values():
        if len(names) > 1:
            log.warning(
                f"{' and '.join(names)} have the same weight hashes, so they are one model. "
                "Check their paths and revisions."
            )
    rows = [
        {**model, "commit": card.commit, "parameters": card.parameters or None}
        | ({"dtype": None} if card.endpoint else {})
        for model, card in zip(described, cards, strict=True)
    ]
    frame = pl.DataFrame(rows, schema={**MODELS.columns, "series": pl.String, "step": pl.Int64})
    in_order = frame.sort("parameters", pl.coalesce("series", "model"), "step", nulls_last=True)
    return in_order.drop("series", "step")


def asked_raw_only(
    described: Sequence[Mapping[str, Any]], cards: Sequence[ModelCard]
) -> list[dict[str, Any]]:
    """List each `task` that a chat `model` is asked without its template, with its `chat` setting."""
    return [
        {"model": model["model"], "task": task, "chat": model.get("chat")}
        for model, card in zip(described, cards, strict=True)
        if model.get("chat") or card.chat_template
        for task in model.get("raw_tasks", [])
    ]
