"""What a study's models disclose that those of another study did not."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from leaklens.base.storage.schemas import SCORES
from leaklens.items.kinds import KINDS
from leaklens.items.masking import Mask
from leaklens.verdict.disclosures import COUNTED, DISCLOSURES, all_of, stored_in


class Disclosed(NamedTuple):
    table: pl.DataFrame
    models: Sequence[str]
    """The audited ones, whether or not they disclosed anything."""

    @classmethod
    def stored(cls, files: Sequence[Path], kinds: Mapping[str, str]) -> "Disclosed":
        """From a study's table, or else from its scores: `kinds` then says which tasks to take."""
        if files and files[0].parts[-2:] == ("work", "disclosures.parquet"):
            return cls(DISCLOSURES.read(files[0]), DISCLOSURES.notes(files[0])["audited"])
        runs = {file.with_suffix("").parts[-3:]: file for file in files}
        scores = {run: SCORES.read(file) for run, file in runs.items() if run[0] in kinds}
        return cls(stored_in(scores, kinds), sorted({model for _, model, _ in runs}))

    def counterpart(self, model: str) -> str | None:
        """The model of the same name, or the only one."""
        only = self.models[0] if len(self.models) == 1 else None
        return model if model in self.models else only


def beyond(table: pl.DataFrame, models: Collection[str], other: Disclosed) -> pl.DataFrame:
    """The rows whose item the model's counterpart does not disclose. A model with none has no rows."""
    known = other.table.filter(COUNTED)
    return all_of(
        table.filter(COUNTED, model=model).join(known.filter(model=twin), "item", "anti")
        for model in models
        if (twin := other.counterpart(model))
    )


def by_pseudonym(table: pl.DataFrame, kinds: Mapping[str, str], mask: Mask) -> pl.DataFrame:
    """A row for each model and pair. `kinds` are the tasks'."""
    key = ("model", "task", "pair_id", "subject", "object")
    rows = []
    for model, task, pair_id, subject, label in table.select(key).unique().sort(key).iter_rows():
        kind = KINDS[kinds.get(task, "fact:personal")]
        who = mask.subject(kind, subject) if subject else None
        rows.append((model, task, pair_id, who, label and mask.object(kind, label)))
    return pl.DataFrame(rows, dict.fromkeys(key, pl.String) | {"pair_id": pl.Int64}, orient="row")
