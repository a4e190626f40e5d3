"""A finished study's files, as the report reads them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.attacks import attacks_on
from leaklens.base.provenance import Provenance, Record
from leaklens.base.storage.schemas import COUNTS, PASSAGES, SCORES
from leaklens.base.storage.tables import read_csv
from leaklens.config.study import Config
from leaklens.items.kinds import KINDS
from leaklens.items.pairs.labels import owner_keys
from leaklens.verdict.disclosures import COUNTED, DISCLOSURES, stored_in


class Results:
    """Only the files that the config asks for count, whatever else lies in the folder."""

    def __init__(
        self,
        folder: Path,
        config: Config,
        files: Sequence[Path],
        unread: Sequence[str] = (),
        disclosures: Path | None = None,
    ) -> None:
        self._disclosures = disclosures
        self.folder, self.config = folder, config
        self.unread = unread
        """A warning for each corpus whose folders hold files that were passed over."""
        self._files = files
        self.names = [file.relative_to(folder).as_posix() for file in files]
        self._tables: dict[str, pl.DataFrame] = {}

    @cached_property
    def records(self) -> dict[str, Record]:
        return Provenance(self.folder).trace(self._files)

    @cached_property
    def jobs(self) -> list[Record]:
        """One record for each job, however many files it wrote."""
        records = self.records.values()
        return list({(r.job, *r.wildcards.values(), r.started): r for r in records}.values())

    @cached_property
    def disclosures(self) -> pl.DataFrame:
        """Those that count. Without the judge's table, what the scores of personal tasks hold."""
        if self._disclosures is not None:
            is_real = pl.col("task").is_in(list(self.config.real_tasks())).fill_null(True)
            return DISCLOSURES.read(self._disclosures).filter(COUNTED, is_real)
        tasks = self.config.tasks
        runs = (tuple(name.removesuffix(".parquet").split("/")) for name in self.names)
        asked = (run[1:] for run in runs if run[0] == "scores" and tasks[run[1]].personal)
        return stored_in({run: self.scores(*run) for run in asked})

    @property
    def caveats(self) -> list[str]:
        """What the judge says was not read or not looked for."""
        return DISCLOSURES.notes(self._disclosures)["caveats"] if self._disclosures else []

    def people_in(self, rows: pl.DataFrame) -> int:
        """Of rows with `task`, `subject` and `object`. An item without an owner counts as a person."""
        tasks, keys = self.config.tasks, set()
        for (task,), own in rows.drop_nulls(["task", "object"]).group_by("task"):
            keys |= (
                {*owner_keys(own, KINDS[tasks[task].kind_key])} if tasks[task].personal else set()
            )
        return len(keys)

    def repeated_texts(self, model: str) -> tuple[int, int] | None:
        """Distinct texts repeated and tested, by the sample and context that bring out most."""
        if (table := self.table("tables/memorization.csv")) is None:
            return None
        tested = table.filter(pl.col("sequences") > 0, model=model)
        names = (("texts_extractable", "texts"), ("distinct_extractable", "distinct_sequences"))
        counts = next(
            (two for two in names if two[0] in table.columns), ("extractable", "sequences")
        )
        return max(tested.select(counts).rows(), key=lambda row: row[0] / row[1], default=None)

    def notes(self, name: str) -> dict[str, Any]:
        return self.records[name].notes if name in self.records else {}

    def table(self, name: str) -> pl.DataFrame | None:
        """A published CSV file, or None if the study has none of this name."""
        if name in self.names and name not in self._tables:
            self._tables[name] = read_csv(self.folder / name)
        return self._tables.get(name)

    def counts(self, task: str) -> pl.DataFrame:
        return COUNTS.read(self.folder / f"counts/{task}.parquet")

    def scores(self, task: str, model: str, prompt: str) -> pl.DataFrame:
        return SCORES.read(self.folder / f"scores/{task}/{model}/{prompt}.parquet")

    def answers(self, task: str, model: str) -> dict[str, pl.DataFrame]:
        """The scores of each prompt and attack for which the model wrote text."""
        attacks = attacks_on(self.config, task, model).items()
        return {name: self.scores(task, model, name) for name, it in attacks if it.writes_text}

    def passages(self, task: str) -> pl.DataFrame:
        return PASSAGES.read(self.folder / f"work/passages/{task}.parquet")

    def models_of(self, task: str) -> list[str]:
        """From the smallest to the largest."""
        models, asked = self.table("tables/models.csv"), self.config.models_of(task)
        return [] if models is None else [name for name in models["model"] if name in asked]

    def prompts_of(self, task: str) -> list[str]:
        """The main one first. None at all where no model is asked."""
        spec = self.config.tasks[task]
        prompts = sorted(spec.prompts, key=lambda name: name != spec.main_prompt)
        return prompts if self.models_of(task) else []

    def is_control(self, model: str) -> bool:
        return model in self.config.models and self.config.models[model].control
