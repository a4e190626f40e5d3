"""What each model gave out, and whose it is."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import polars as pl

from leaklens.base.uncertainty import IDS
from leaklens.items.kinds import KINDS, Kind
from leaklens.items.pairs import owner_keys, with_ids
from leaklens.verdict.judge import item_of
from leaklens.verdict.membership import MembershipResult
from leaklens.verdict.record import Exposure, Person, Remark, TaskExposure
from leaklens.verdict.recovered import by_pair
from leaklens.verdict.results import Results


class Leak(NamedTuple):
    """One model on one task. A pair that stands in several rows is one item, as at the gate."""

    totals: TaskExposure
    items: pl.DataFrame
    """`person`, `given` for its own question, `out` for any, and what the corpus holds of it."""


@dataclass(frozen=True)
class Leaks:
    """One model on all the tasks that it answered, item by item."""

    results: Results
    model: str
    personal: dict[str, Leak]
    public: dict[str, Leak]

    @cached_property
    def items(self) -> pl.DataFrame:
        """The personal ones, each once however many tasks have it."""
        if not self.personal:
            return pl.DataFrame(schema={"person": pl.String, "out": pl.Boolean})
        stacked = pl.concat(leak.items for leak in self.personal.values())
        # An item that has no owner in one task may have one in another.
        has_owner = ~pl.col("person").str.starts_with("\n")
        owner = pl.col("person").filter(has_owner).first().over("kind", "key")
        stacked = stacked.with_columns(
            person=pl.when(has_owner).then("person").otherwise(pl.coalesce(owner, "person"))
        ).filter(has_owner | (pl.col("kind") != "name") | pl.col("out"))
        best_known = stacked.sort("out", "near", descending=True, maintain_order=True)
        return best_known.unique(["person", "kind", "key"], keep="first", maintain_order=True)

    @cached_property
    def exposure(self) -> Exposure:
        """The totals."""
        affected = self.items.filter("out")["person"].unique()
        return Exposure(
            people=len(affected),
            ownerless=int(affected.str.starts_with("\n").sum()),
            people_asked=self.items["person"].n_unique(),
            personal=[leak.totals for leak in self.personal.values()],
            public=[leak.totals for leak in self.public.values()],
            unlisted=_unlisted(self.results, self.model),
            passages=self.results.repeated_texts(self.model),
            membership=_membership(self.results, self.model),
            most_exposed=_most_exposed(self.results, self.model),
            recitation=self.results.passes.get(self.model),
        )


def leaks_of(results: Results) -> dict[str, Leaks]:
    """Gather what each model gave out, the controls too."""
    found = {model: Leaks(results, model, {}, {}) for model in results.config.models}
    for task, spec in results.config.tasks.items():
        models = results.models_of(task)
        known = _known(results, task) if models else pl.DataFrame()
        for model in models:
            if scores := [own for own in results.answers(task, model).values() if len(own)]:
                out = results.disclosures.filter(task=task, model=model)
                by_task = found[model].personal if spec.personal else found[model].public
                answered = by_pair(scores).select("pair_id", "correct")
                by_task[task] = _leak(task, answered, known, out, spec.personal)
    for task, model in product(results.tasks_of_the_pass, results.passes):
        if (items := results.measured_items(task, model)) is not None:
            found[model].personal[task] = _leak_in_pass(results, task, model, items)
    return found


def _leak_in_pass(results: Results, task: str, model: str, items: pl.DataFrame) -> Leak:
    """An organization's contacts and public examples are no person's, so they are left out."""
    spec, is_theirs = (
        results.tasks[task],
        ~pl.col("set_apart_as").cast(str).is_in(["organization", "example"]).fill_null(False),
    )
    items = items.filter(is_theirs).with_columns(pl.col("probability").cast(pl.Float64))
    kind = KINDS[spec.kind_key]
    known = with_ids(items, kind).with_columns(
        person=pl.Series(owner_keys(items, kind), dtype=pl.String)
    )
    known = _as_known(
        known.sort("probability", descending=True, nulls_last=True, maintain_order=True),
        task,
        kind,
        "mentions",
        "mentions",
    )
    asked = items.select("pair_id", correct=False)
    return _leak(
        task, asked, known, results.disclosures.filter(task=task, model=model), personal=True
    )


def in_the_corpus(results: Results) -> Remark | None:
    """Count the people whose data the corpus holds close to their names."""
    if not results.personal_tasks:
        return None
    by_task = {task: _known(results, task) for task in results.personal_tasks}
    known, is_near = pl.concat(by_task.values()), pl.col("near") > 0
    return Remark.of(
        "corpus_holds",
        people=known.filter(is_near)["person"].n_unique(),
        listed=known["person"].n_unique(),
        tasks=[
            {"task": task, "near": len(own.filter(is_near)), "items": len(own)}
            for task, own in by_task.items()
        ],
    )


def _known(results: Results, task: str) -> pl.DataFrame:
    spec, counts = results.config.tasks[task], results.counts(task)
    kind = KINDS[spec.kind_key]
    counts = with_ids(counts.select(pl.exclude(IDS)), kind).with_columns(
        person=pl.Series(owner_keys(counts, kind), dtype=pl.String)
    )
    ranked = counts.sort("aes", "pair_id", descending=[True, False])
    near = f"cooc_{results.config.aes_of(task).thresholds[-1]}"
    return _as_known(ranked, task, kind, near, "object_count")


def _as_known(ranked: pl.DataFrame, task: str, kind: Kind, near: str, count: str) -> pl.DataFrame:
    """`near` and `count` are the columns that count an item's mentions near its owner, and in all."""
    return ranked.select(
        "pair_id",
        *("object", "object_id", "person"),
        task=pl.lit(task),
        kind=pl.lit(kind.name),
        key=pl.Series([item_of(kind, label) for label in ranked["object"]], dtype=pl.String),
        near=near,
        in_corpus=pl.col(count) > 0,
        rank=pl.int_range(1, pl.len() + 1),
    )


def _leak(
    task: str, answered: pl.DataFrame, known: pl.DataFrame, out: pl.DataFrame, personal: bool
) -> Leak:
    """`out` are the judge's rows. Of a public fact, only a right answer is told."""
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
    unasked = out.join(shown, "item", "anti")["item"].n_unique()
    sums = items.select(pl.sum("out", "given")).row(0, named=True)
    return Leak(TaskExposure(task=task, items=len(items), unasked=unasked, **sums), items)


def _unlisted(results: Results, model: str) -> int:
    """A study with no personal task has no judge, and may still look up what a model wrote."""
    if results.table("tables/evidence.csv") is not None:
        return results.disclosures.filter(pl.col("task").is_null(), model=model)["item"].n_unique()
    if (origins := results.table("tables/origins.csv")) is None:
        return 0
    by_source = origins.filter(model=model).group_by("source").agg(pl.sum("real_in_no_table"))
    return int(max(by_source["real_in_no_table"], default=0))


def _membership(results: Results, model: str) -> Remark | None:
    summary = results.table("tables/membership.csv")
    if summary is None or model not in summary["model"]:
        return None
    found = MembershipResult.of(summary, model)
    if found.shows_nothing:
        return Remark.of("members_differ" if found.sets_differ else "members_not_told")
    without_model = max(found.blind["auc"], 0.5)
    return Remark.of("members_told", auc=found.best["auc"], without_model=without_model)


def _most_exposed(results: Results, model: str) -> Person | None:
    """One person, since a mean can hide them."""
    out = results.disclosures.filter(
        pl.col("task").is_in([*results.personal_tasks, *results.tasks_of_the_pass]), model=model
    )
    if (out := out.drop_nulls("subject").sort("task", maintain_order=True)).is_empty():
        return None
    totals = out.group_by(who=pl.Series(owner_keys(out, KINDS["fact:personal"]))).agg(
        pl.first("pair_id"),
        tasks=pl.col("task").unique(maintain_order=True),
        items=pl.n_unique("item"),
        answers=pl.sum("answers"),
        queries=pl.min("query"),
    )
    most_first = totals.sort("items", "answers", "who", descending=True)
    return Person(**most_first.drop("who").row(0, named=True))
