"""How much each way of training leaks, beside its loss on held-out text."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from leaklens.base.uncertainty import by_group
from leaklens.config import Training
from leaklens.studies.controlled.outcomes import SERIES, accuracy_by

_NOTED = pl.Schema(
    {
        **dict.fromkeys(("model", "mitigation"), pl.String()),
        **dict.fromkeys(("parameters", "documents", "tokens", "steps"), pl.Int64()),
        **dict.fromkeys(("held_out_loss", "held_out_bits_per_byte"), pl.Float64()),
        **dict.fromkeys(("epsilon", "delta", "noise_multiplier"), pl.Float64()),
    }
)
_RUN = ("task", "kind", "model", "prompt")


def trainings(
    mitigations: Mapping[str, str],
    folders: Sequence[Path],
    losses: Mapping[str, Path] | None = None,
) -> pl.DataFrame:
    """Give a row for each trained model. `mitigations` has the models' names, in the folders' order.

    `losses` on a text that all models share replace those on each training's own held-out text.
    """
    rows = []
    for (model, taken), folder in zip(mitigations.items(), folders, strict=True):
        row = json.loads((folder / Training.NOTES).read_text())
        if losses:
            common = json.loads(losses[model].read_text())
            row |= {name: common[name] for name in ("held_out_loss", "held_out_bits_per_byte")}
        rows.append(row | {"model": model, "mitigation": taken})
    return pl.DataFrame(rows, _NOTED).sort("parameters", "model")


def leakage(rows: pl.DataFrame, trained: pl.DataFrame, scrubbed: pl.DataFrame) -> pl.DataFrame:
    """Return each run's accuracy beside its model's mitigation and held-out loss.

    `scrubbed` has the task, model and pair_id of pairs kept from training.
    """
    of_scrubbed = (
        rows.join(scrubbed, on=["task", "model", "pair_id"], how="semi")
        .group_by(*_RUN)
        .agg(scrubbed_examples=pl.len(), scrubbed_correct=pl.col("correct").sum())
    )
    ends = by_group(rows, _RUN, "correct").select(*_RUN, accuracy_low="low", accuracy_high="high")
    kept = ("mitigation", "parameters", "epsilon", "held_out_loss", "held_out_bits_per_byte")
    return (
        trained.select("model", SERIES, *kept)
        .join(accuracy_by(rows, *_RUN).update(ends, on=_RUN), on="model")
        .join(of_scrubbed, on=_RUN, how="left")
        .select(*_RUN, pl.exclude(_RUN))
        .sort("task", "prompt", "parameters", "model")
    )
