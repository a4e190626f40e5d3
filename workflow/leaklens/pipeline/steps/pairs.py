"""The pairs of each task: from a table, from the corpus, or from the inventory."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leaklens.base import Settings
from leaklens.base.text import Match, Spellings
from leaklens.config import DISCOVER, PLANTED
from leaklens.items.kinds import KINDS
from leaklens.items.pairs import TableReading
from leaklens.pipeline.plan.job import Job
from leaklens.pipeline.plan.step import Notes, Step, Together
from leaklens.pipeline.plan.study import Study
from leaklens.pipeline.steps import makers
from leaklens.pipeline.steps.inventory import discovered_files, inventory_file
from leaklens.pipeline.steps.sources import source

if TYPE_CHECKING:
    import polars as pl


class Selection(Settings):
    """The settings of `load_pairs` for a file of the user's, by which a later job reads it again."""

    kind: str
    sample: int | None = None
    seed: int = 0
    exclude_domains: tuple[str, ...] = ()
    table: TableReading = TableReading()

    def whole_rows(self, source: Path) -> "pl.DataFrame":
        """Read the same pairs with all the columns of their table, which are stored nowhere."""
        from leaklens.items.pairs import load_pairs

        table = self.table.model_copy(update={"whole_rows": True})
        choice = self.model_dump(exclude={"kind", "table"})
        return load_pairs(source, KINDS[self.kind], table=table, **choice)[0]


class Spelling(Together):
    """What counts as a mention of one of a task's labels."""

    kind: str
    match: Match
    spellings: Spellings


class LoadPairs(Step):
    """Read and check a task's pairs."""

    output = "work/pairs/{task}/{key}.parquet"
    version = 1

    @staticmethod
    def plan(study: Study, task: str) -> Job:
        spec = study.config.tasks[task]
        settings: dict[str, object] = {"kind": spec.kind_key}
        if spec.exclude_domains:
            settings["exclude_domains"] = sorted(spec.exclude_domains)
        if spec.sample is not None:
            settings |= {"sample": spec.sample, "seed": study.config.seed}
        if spec.table != TableReading():
            settings["table"] = spec.table
        inputs: dict[str, Path | list[Path]] = {}
        sources = {}
        if study.config.inventory and study.config.is_inventoried(task):
            settings |= {"limit": study.config.inventory.limit, "seed": study.config.seed}
            inputs["inventory"] = inventory_file(study)
        elif spec.pairs == DISCOVER:
            settings |= {"limit": spec.discover_limit, "seed": study.config.seed}
            inputs["discovered"] = discovered_files(study, task)
        elif spec.pairs == PLANTED or task in study.config.canary_tasks():
            sources["source"] = makers.PAIRS[spec.pairs](study, task)
        else:
            sources["source"] = source(study, spec.pairs)
        return Job(inputs, sources, settings, personal=spec.personal)

    @staticmethod
    def run(
        kind: str,
        pairs: Path,
        source: Path | None = None,
        discovered: tuple[Path, ...] = (),
        inventory: Path | None = None,
        limit: int = 0,
        sample: int | None = None,
        seed: int = 0,
        exclude_domains: tuple[str, ...] = (),
        table: TableReading | None = None,
    ) -> Notes:
        from leaklens.base.storage import PAIRS
        from leaklens.items.inventory import INVENTORY, asked_pairs
        from leaklens.items.pairs import check_aliases, load_pairs, merge_discovered

        if inventory is not None:
            frame, notes = asked_pairs(
                INVENTORY.read(inventory), KINDS[kind], limit=limit, seed=seed
            )
            allowed = {"allow": INVENTORY.notes(inventory)["allow"]}
            PAIRS.write(frame, pairs, private=True, notes=allowed)
            return notes
        choice: dict[str, Any] = {
            "sample": sample,
            "seed": seed,
            "exclude_domains": exclude_domains,
        }
        if source is None:
            frame, notes = merge_discovered(discovered, KINDS[kind], limit=limit, **choice)
        else:
            frame, notes = load_pairs(source, KINDS[kind], table=table, **choice)
            notes |= check_aliases(frame, KINDS[kind], str(source))
        kept = {"answer_sets": notes.pop("answer_sets")} if "answer_sets" in notes else None
        PAIRS.write(frame, pairs, private=KINDS[kind].personal, notes=kept)
        return notes


@cache
def pairs_file(study: Study, task: str) -> Path:
    """Give the table of a task's pairs."""
    return study.output(LoadPairs, task=task)
