"""What `leaklens.load` gives."""

from functools import cached_property
from pathlib import Path

import polars as pl

from leaklens.base import InputError, suggest
from leaklens.base.storage import COUNTS, SCORES, Table, read_csv
from leaklens.pipeline.steps.verdict import GIVEN_AWAY_FILE
from leaklens.verdict import Verdict


class StudyTables:
    """Each table is read when it is first asked for."""

    def __init__(self, results: Path) -> None:
        self.results = results
        if not any((results / name).is_dir() for name in ("counts", "scores", "tables")):
            raise InputError(f"{results} holds no results. Give the config's `results` folder.")

    @cached_property
    def counts(self) -> pl.DataFrame:
        """A row for each task and pair, with its labels in clear."""
        return self._stacked(COUNTS, "counts", ("task",))

    @cached_property
    def scores(self) -> pl.DataFrame:
        """A row for each task, model, prompt and pair, with its labels and the answer in clear."""
        return self._stacked(SCORES, "scores", ("task", "model", "prompt"))

    @cached_property
    def accuracy(self) -> pl.DataFrame:
        return self.table("accuracy")

    @cached_property
    def gate(self) -> pl.DataFrame:
        """A row for each check of a limit."""
        return self.table("gate")

    @cached_property
    def verdict(self) -> Verdict:
        """verdict.json as it was recorded. It is the `gate` target that checks its evidence."""
        return Verdict.stored(self.results)

    @cached_property
    def people(self) -> pl.DataFrame:
        """private/given_away.csv: a row for each person, object and model that gave it, in clear."""
        if not (file := self.results / GIVEN_AWAY_FILE).is_file():
            raise InputError(
                f"{self.results} has no {GIVEN_AWAY_FILE}. A study has it once a model has been "
                "asked for personal data, and a shared copy never does."
            )
        return read_csv(file)

    @property
    def table_names(self) -> list[str]:
        folder = self.results / "tables"
        return sorted(str(path.relative_to(folder))[:-4] for path in folder.rglob("*.csv"))

    def table(self, name: str) -> pl.DataFrame:
        """A file under tables/, such as `statistics/regression`."""
        if (name := name.removesuffix(".csv")) not in (known := self.table_names):
            advice = suggest(name, known) if known else "Run the study's `tables` target."
            raise InputError(f"{self.results} has no table `{name}`. {advice}")
        return read_csv(self.results / "tables" / f"{name}.csv")

    def _stacked(self, table: Table, target: str, names: tuple[str, ...]) -> pl.DataFrame:
        folder, frames = self.results / target, []
        for file in sorted(folder.glob("/".join("*" * len(names)) + ".parquet")):
            values = file.relative_to(folder).with_suffix("").parts
            labels = [pl.lit(value).alias(name) for name, value in zip(names, values, strict=True)]
            # A table of pairs may bring a column of such a name.
            own = table.read(file).rename({n: f"{n}_in_table" for n in names}, strict=False)
            frames.append(own.select(*labels, pl.all()))
        if not frames:
            raise InputError(f"{self.results} has no {target}. Run the study's `{target}` target.")
        return pl.concat(frames, how="diagonal_relaxed")
