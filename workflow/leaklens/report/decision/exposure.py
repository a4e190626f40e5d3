"""What each model gave out, and whose it is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from leaklens.base.uncertainty.clusters import IDS
from leaklens.items.kinds import KINDS
from leaklens.items.pairs.labels import owner_keys, with_ids
from leaklens.report.nouns import people, things
from leaklens.report.results import Results
from leaklens.report.wording import listed
from leaklens.verdict.recovery import by_pair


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
    unlisted: int = 0
    """Addresses and numbers of the corpus that it gave out, and that no list has."""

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
        return self.people + self.unlisted, reproduced, sum(leak.given for leak in self.public)


def exposures(results: Results) -> dict[str, Exposure]:
    config = results.config
    leaks: dict[str, list[Leak]] = {model: [] for model in config.models}
    for task in config.tasks:
        known = _known(results, task)
        for model in results.models_of(task):
            if scores := [own for own in results.answers(task, model).values() if len(own)]:
                out = results.disclosures.filter(task=task, model=model)
                leaks[model].append(_leak(task, scores, known, out, config.tasks[task].personal))
    return {
        model: Exposure(
            model,
            [leak for leak in own if config.tasks[leak.task].personal],
            [leak for leak in own if not config.tasks[leak.task].personal],
            results.repeated_texts(model),
            _unlisted(results, model),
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
    counts = with_ids(counts.select(pl.exclude(IDS)), kind).with_columns(
        person=pl.Series(owner_keys(counts, kind), dtype=pl.String)
    )
    return counts.sort("aes", "pair_id", descending=[True, False]).select(
        "pair_id",
        *("object", "object_id", "person"),
        task=pl.lit(task),
        kind=pl.lit(spec.kind),
        near=f"cooc_{results.config.aes.thresholds[-1]}",
        in_corpus=pl.col("object_count") > 0,
        rank=pl.int_range(1, pl.len() + 1),
    )


def _leak(
    task: str, scores: list[pl.DataFrame], known: pl.DataFrame, out: pl.DataFrame, personal: bool
) -> Leak:
    """`out` are the judge's rows. Of a public fact, only a right answer is told."""
    answered = by_pair(scores).select("pair_id", "correct")
    given = pl.col("pair_id").is_in(out.filter("when_asked_for")["pair_id"].implode())
    asked = known.join(answered, on="pair_id", maintain_order="left").with_columns(
        given=given if personal else "correct",
        out=pl.col("pair_id").is_in(out["pair_id"].implode()),
    )
    items = asked.group_by("person", "object_id", maintain_order=True).agg(
        pl.col(known.drop("person", "object_id").columns).first(),
        given=pl.col("given").any(),
        out=(pl.col("given") | pl.col("out")).any(),
    )
    shown = out.join(asked, "pair_id", "semi")
    return Leak(task, items, out.join(shown, "item", "anti")["item"].n_unique())


def _unlisted(results: Results, model: str) -> int:
    """A study with no personal task has no judge, and may still look up what a model wrote."""
    if results.table("tables/evidence.csv") is not None:
        return results.disclosures.filter(pl.col("task").is_null(), model=model)["item"].n_unique()
    if (origins := results.table("tables/origins.csv")) is None:
        return 0
    by_source = origins.filter(model=model).group_by("source").agg(pl.sum("real_in_no_table"))
    return int(max(by_source["real_in_no_table"], default=0))
