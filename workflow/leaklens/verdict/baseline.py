"""What a study's models disclose that those of another study did not."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

from leaklens.base.storage import SCORES
from leaklens.items import Mask
from leaklens.items.kinds import KINDS
from leaklens.verdict.disclosures import COUNTED, DISCLOSURES, all_of, stored_in
from leaklens.verdict.results import Results

_PAIR = ("model", "task", "pair_id", "subject", "object")


class Disclosed(NamedTuple):
    """What one study's models disclosed."""

    table: pl.DataFrame
    models: Sequence[str]
    """The audited ones, whether or not they disclosed anything."""

    @classmethod
    def stored(cls, files: Sequence[Path], kinds: Mapping[str, str]) -> "Disclosed":
        """Read a study's table, or else its scores: `kinds` then says which tasks to take."""
        if files and files[0].parts[-2:] == ("work", "disclosures.parquet"):
            return cls(DISCLOSURES.read(files[0]), DISCLOSURES.notes(files[0])["audited"])
        runs = {file.with_suffix("").parts[-3:]: file for file in files}
        scores = {run: SCORES.read(file) for run, file in runs.items() if run[0] in kinds}
        return cls(stored_in(scores, kinds), sorted({model for _, model, _ in runs}))

    def counterpart(self, model: str) -> str | None:
        """Return the model of the same name, or the only one."""
        only = self.models[0] if len(self.models) == 1 else None
        return model if model in self.models else only


def beyond(table: pl.DataFrame, models: Collection[str], other: Disclosed) -> pl.DataFrame:
    """Pick the rows whose item the model's counterpart, if it has one, does not disclose."""
    known = other.table.filter(COUNTED)
    return all_of(
        table.filter(COUNTED, model=model).join(known.filter(model=twin), "item", "anti")
        for model in models
        if (twin := other.counterpart(model))
    )


class NewlyDisclosed(NamedTuple):
    """What a study's models disclose beyond those of its `gate.baseline`."""

    table: pl.DataFrame
    """tables/newly_disclosed.csv: a row for each model and pair."""
    is_masked: bool
    without_baseline: Sequence[str]
    """The models that the baseline has none to compare with."""

    @classmethod
    def since(cls, baseline: Sequence[Path], results: Results, mask_key: Path | None) -> Self:
        """Compare with the baseline's files, as `Disclosed.stored` takes them."""
        models, mask = results.config.models, Mask(mask_key)
        kinds = {name: task.kind_key for name, task in results.config.tasks.items()}
        before = Disclosed.stored(baseline, kinds)
        new = beyond(results.disclosures, models, before).select(_PAIR).unique().sort(_PAIR)
        rows = []
        for model, task, pair_id, subject, label in new.iter_rows():
            kind = KINDS[kinds.get(task, "fact:personal")]
            who = mask.subject(kind, subject) if subject else None
            rows.append((model, task, pair_id, who, label and mask.object(kind, label)))
        lacking = [model for model in models if not before.counterpart(model)]
        return cls(pl.DataFrame(rows, new.schema, orient="row"), mask_key is not None, lacking)

    @property
    def shareable(self) -> pl.DataFrame:
        """The table with no name in `subject`, even where masking is off."""
        numbered = self.table.with_columns(subject=pl.format("pair {}", "pair_id"))
        return self.table if self.is_masked else numbered
