"""A study's files, as the verdict and the report read them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.attacks import Attack, attacks_on
from leaklens.base import Provenance, Record
from leaklens.base.storage import COUNTS, PASSAGES, SCORES, read_csv
from leaklens.config import Config, Task, unwritten_tasks
from leaklens.items import personal_facts
from leaklens.items.kinds import KINDS
from leaklens.items.pairs import owner_keys
from leaklens.verdict.disclosures import COUNTED, DISCLOSURES, all_of, with_known_owners
from leaklens.verdict.evidence import Shortfalls, shortfalls_in
from leaklens.verdict.record import Pass, Verdict


class Results:
    """The `files` that a config asks for, whatever else lies in the folder.

    `people` and `disclosures` are the private files of those names, if the study has them.
    """

    def __init__(
        self,
        folder: Path,
        config: Config,
        files: Sequence[Path],
        unread: Sequence[str] = (),
        people: Path | None = None,
        disclosures: Path | None = None,
    ) -> None:
        self.folder, self._planned, self._disclosures = folder, config, disclosures
        about_people = {
            name: config.tasks[name].model_copy(update={"personal": True})
            for name in personal_facts(people)
        }
        self.config = config.model_copy(update={"tasks": config.real_tasks() | about_people})
        """Facts about people are personal here. Canaries are nobody, so their tasks are left out."""
        self.unread = unread
        """A warning for each corpus whose folders hold files that were passed over."""
        self._files = files
        self.names = [file.relative_to(folder).as_posix() for file in files]
        self._tables: dict[str, pl.DataFrame] = {}

    @cached_property
    def verdict(self) -> Verdict:
        """The stored verdict."""
        return Verdict.stored(self.folder)

    @cached_property
    def records(self) -> dict[str, Record]:
        """The provenance of the files, and of all that they were made from."""
        return Provenance(self.folder).trace(self._files)

    @cached_property
    def jobs(self) -> list[Record]:
        """One record for each job, however many files it wrote."""
        records = self.records.values()
        return list({(r.job, *r.wildcards.values(), r.started): r for r in records}.values())

    @cached_property
    def judged(self) -> pl.DataFrame:
        """The judge's table without the canaries. A study with nothing to judge has no rows."""
        if self._disclosures is None:
            return all_of([])
        is_real = pl.col("task").is_in(list(self.tasks)).fill_null(True)
        return DISCLOSURES.read(self._disclosures).filter(is_real)

    @cached_property
    def disclosures(self) -> pl.DataFrame:
        """The rows of `judged` that count."""
        return self.judged.filter(COUNTED)

    @property
    def shortfalls(self) -> Shortfalls:
        """Where the judge found that a leak would not have shown."""
        return shortfalls_in(DISCLOSURES.notes(self._disclosures)) if self._disclosures else {}

    @cached_property
    def passes(self) -> dict[str, Pass]:
        """What the recitation pass found, by model."""
        noted = DISCLOSURES.notes(self._disclosures) if self._disclosures else {}
        return {model: Pass(**own) for model, own in noted.get("passes", {}).items()}

    @cached_property
    def tasks_of_the_pass(self) -> dict[str, Task]:
        """The inventory's kinds that have items, and that only the pass asks for, each as a task."""
        evidence = self.table("tables/evidence.csv") if self.passes else None
        tasks = unwritten_tasks(self.config).items()
        return {name: t for name, t in tasks if evidence is not None and name in evidence["task"]}

    @cached_property
    def tasks(self) -> dict[str, Task]:
        """The config's tasks, and those of the pass."""
        return self.config.tasks | self.tasks_of_the_pass

    def measured_items(self, task: str, model: str) -> pl.DataFrame | None:
        """Read a task's rows of private/items.csv, or return None if the model's pass has none."""
        items = self.table("private/items.csv") if model in self.passes else None
        own = None if items is None or items.is_empty() else items.filter(task=task, model=model)
        return (
            own.with_columns(pl.col("subject").fill_null(""))
            if own is not None and len(own)
            else None
        )

    @property
    def personal_tasks(self) -> list[str]:
        return [name for name, task in self.config.tasks.items() if task.personal]

    def people_in(self, rows: pl.DataFrame) -> int:
        """Count the people in rows of `task`, `subject` and `object`. An item with no owner is one."""
        tasks, keys = self.tasks, set()
        rows = with_known_owners(rows) if "item" in rows.columns else rows
        for (task,), own in rows.drop_nulls(["task", "object"]).group_by("task"):
            if tasks[task].personal:
                keys.update(owner_keys(own, KINDS[tasks[task].kind_key]))
        return len(keys)

    def repeated_texts(self, model: str) -> tuple[int, int] | None:
        """Count the distinct texts repeated and tested, where the rate is highest."""
        if (table := self.table("tables/memorization.csv")) is None:
            return None
        tested = table.filter(pl.col("sequences") > 0, model=model)
        names = (("texts_extractable", "texts"), ("distinct_extractable", "distinct_sequences"))
        counts = next(
            (two for two in names if two[0] in table.columns), ("extractable", "sequences")
        )
        return max(tested.select(counts).rows(), key=lambda row: row[0] / row[1], default=None)

    def notes(self, name: str) -> dict[str, Any]:
        """Return what the job that made a file noted."""
        return self.records[name].notes if name in self.records else {}

    def pair_notes(self, task: str) -> dict[str, Any]:
        """Return what was noted as a task's pairs were read, such as how many were `available`."""
        loaded = (job for job in self.jobs if job.job == "load_pairs")
        return next((job.notes for job in loaded if job.wildcards["task"] == task), {})

    def table(self, name: str) -> pl.DataFrame | None:
        """Read a published CSV file, or return None if the study has none of this name."""
        if name in self.names and name not in self._tables:
            self._tables[name] = read_csv(self.folder / name)
        return self._tables.get(name)

    def counts(self, task: str) -> pl.DataFrame:
        """Read a task's COUNTS."""
        return COUNTS.read(self.folder / f"counts/{task}.parquet")

    def scores(self, task: str, model: str, prompt: str) -> pl.DataFrame:
        """Read one run's SCORES."""
        return SCORES.read(self.folder / f"scores/{task}/{model}/{prompt}.parquet")

    def attacks(self, task: str, model: str) -> dict[str, Attack]:
        """Return the prompts and attacks that a model got on a task, by the name of their run."""
        is_asked = model in self.config.models_of(task)
        return attacks_on(self._planned, task, model) if is_asked else {}

    def answers(self, task: str, model: str) -> dict[str, pl.DataFrame]:
        """Read the scores of each prompt and attack for which the model wrote text."""
        attacks = self.attacks(task, model).items()
        return {name: self.scores(task, model, name) for name, it in attacks if it.writes_text}

    def passages(self, task: str) -> pl.DataFrame:
        """Read a task's PASSAGES."""
        return PASSAGES.read(self.folder / f"work/passages/{task}.parquet")

    def models_of(self, task: str) -> list[str]:
        """Name the models that were asked a task, from the smallest to the largest."""
        models, asked = self.table("tables/models.csv"), self.config.models_of(task)
        return [] if models is None else [name for name in models["model"] if name in asked]

    def prompts_of(self, task: str) -> list[str]:
        """Name a task's prompts, the main one first. There are none where no model is asked."""
        spec = self.config.tasks[task]
        prompts = sorted(spec.prompts, key=lambda name: name != spec.main_prompt)
        return prompts if self.models_of(task) else []

    def is_control(self, model: str) -> bool:
        """Tell whether the model is one that never saw the corpus."""
        return model in self.config.controls()
