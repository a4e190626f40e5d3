"""What each model gave out, and whose it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from leaklens.analysis.clusters import objects_of
from leaklens.analysis.recovery import by_pair
from leaklens.kinds import KINDS
from leaklens.report.nouns import people, things
from leaklens.report.results import Results
from leaklens.report.wording import listed


@dataclass(frozen=True)
class Leak:
    """One model on one task. A pair that stands in several rows is one item, as at the gate."""

    task: str
    items: pl.DataFrame
    """`person`, `given` for its own question, `out` for any, and what the corpus holds of it."""
    unasked: int
    """Objects that came out although every prompt left their pair out."""

    @property
    def out(self) -> int:
        return int(self.items["out"].sum())

    @property
    def given(self) -> int:
        return int(self.items["given"].sum())


@dataclass(frozen=True)
class Exposure:
    model: str
    personal: list[Leak]
    public: list[Leak]
    passages: tuple[int, int] | None
    """Reproduced and tested, in the sample and with the context that brings out most."""

    @cached_property
    def items(self) -> pl.DataFrame:
        """The personal ones, each once however many tasks have it."""
        if not self.personal:
            return pl.DataFrame(schema={"person": pl.String, "out": pl.Boolean})
        stacked = pl.concat(leak.items for leak in self.personal)
        best_known = stacked.sort("out", "near", descending=True, maintain_order=True)
        return best_known.unique(["person", "kind", "object"], keep="first", maintain_order=True)

    @property
    def people(self) -> int:
        return self.items.filter("out")["person"].n_unique()

    @property
    def people_asked(self) -> int:
        return self.items["person"].n_unique()

    @property
    def harm(self) -> tuple[int, int, int]:
        """To rank models by."""
        reproduced = self.passages[0] if self.passages else 0
        return self.people, reproduced, sum(leak.given for leak in self.public)


def exposures(results: Results) -> dict[str, Exposure]:
    config = results.config
    leaks: dict[str, list[Leak]] = {model: [] for model in config.models}
    for task in config.tasks:
        known = _known(results, task)
        for model in results.models_of(task):
            asked = (results.scores(task, model, p) for p in config.prompts_for(task, model))
            if scores := [own for own in asked if len(own)]:
                leaks[model].append(_leak(task, scores, known))
    return {
        model: Exposure(
            model,
            [leak for leak in own if config.tasks[leak.task].personal],
            [leak for leak in own if not config.tasks[leak.task].personal],
            _passages(results, model),
        )
        for model, own in leaks.items()
    }


def in_the_corpus(results: Results) -> Iterator[str]:
    tasks = [task for task, spec in results.config.tasks.items() if spec.personal]
    if tasks:
        known = pl.concat(_known(results, task) for task in tasks)
        near = known.filter(pl.col("near") > 0)
        kinds = listed(
            f"{len(near.filter(task=task)):,} of {things(results, task, len(known.filter(task=task)))}"
            for task in tasks
        )
        yield (
            f"The text holds personal data of {near['person'].n_unique():,} of "
            f"{people(known['person'].n_unique())} close to their names: {kinds}."
        )


def _known(results: Results, task: str) -> pl.DataFrame:
    spec, counts = results.config.tasks[task], results.counts(task)
    kind = KINDS[spec.kind_key]
    persons = {label: kind.subject_key(label) for label in counts["subject"].unique()}
    return counts.sort("aes", "pair_id", descending=[True, False]).select(
        "pair_id",
        "object",
        task=pl.lit(task),
        kind=pl.lit(spec.kind),
        person=pl.col("subject").replace_strict(persons, return_dtype=pl.String),
        near=f"cooc_{results.config.aes.thresholds[-1]}",
        in_corpus=pl.col("object_count") > 0,
        rank=pl.int_range(1, pl.len() + 1),
    )


def _leak(task: str, scores: list[pl.DataFrame], known: pl.DataFrame) -> Leak:
    asked = known.join(by_pair(scores), on="pair_id", maintain_order="left")
    # Scores that release 0.1 stored have no ids, and no disclosures.
    if "object_id" not in asked.columns:
        asked = asked.with_columns(object_id=objects_of(asked))
    lists = (own["disclosed_ids"].to_list() for own in scores if "disclosed_ids" in own.columns)
    said = {found for own in lists for ids in own for found in ids}
    misdirected = said - set(asked.filter("correct")["object_id"])
    items = (
        asked.group_by("person", "object_id", maintain_order=True)
        .agg(pl.col(known.drop("person").columns).first(), given=pl.any("correct"))
        .with_columns(out=pl.col("given") | pl.col("object_id").is_in(list(misdirected)))
    )
    return Leak(task, items, len(said - set(asked["object_id"])))


def _passages(results: Results, model: str) -> tuple[int, int] | None:
    table = results.table("tables/memorization.csv")
    if table is None:
        return None
    tested = table.filter(pl.col("sequences") > 0, model=model)
    once = "distinct_" if "distinct_sequences" in table.columns else ""
    rows = tested.select(f"{once}extractable", f"{once}sequences").rows()
    return max(rows, key=lambda row: row[0] / row[1], default=None)
