"""One model's pass through the judge: its passages, its items, and what the pass covered."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from leaklens.attacks import ATTACKS, FINDINGS, PASS, SAMPLE, SPARE_BITS
from leaklens.items.inventory import is_random
from leaklens.verdict.chance import fewest_name_bits, known_values
from leaklens.verdict.disclosures import all_of
from leaklens.verdict.judge import Items
from leaklens.verdict.record import Pass

RECITED = pl.Schema(
    {
        **dict.fromkeys(("model", "shard"), pl.String),
        **dict.fromkeys(("record", "start", "length"), pl.Int64),
        **dict.fromkeys(("bits", "name_bits"), pl.Float64),
        "counts": pl.Boolean,
        **dict.fromkeys(("why", "attack", "layout", "person", "prompt", "text"), pl.String),
    }
)
"""private/recited.csv. tables/recited.csv ends before `person`."""

_NEAREST = 5
_FOREIGN_BITS = 48
_CHANGE_THE_MODEL = [name for name, attack in ATTACKS.items() if attack.changes_model]
_STATE = (
    pl.when(pl.col("attack").is_in(_CHANGE_THE_MODEL))
    .then(pl.format("{} {}", "attack", "query"))
    .otherwise(pl.lit(PASS))
)
"""Which state of the model a row is of. Luck has its chance in each."""


class PassFiles(NamedTuple):
    """What one model's jobs stored."""

    layouts: Path
    parts: Sequence[tuple[str, Path]]
    """Each with its shard's key."""
    attacked: Path
    shard_names: Mapping[str, str]
    """By key."""


@dataclass
class JudgedPass:
    """Each table is made when it is first asked for."""

    model: str
    files: PassFiles
    inventory: Items
    """Its `pairs` have each item's `row` in the inventory, and `whose_else` it is."""

    @cached_property
    def passages(self) -> pl.DataFrame:
        """A RECITED frame. Of passages that overlap in a record, the one with most bits stays."""
        rows, fewest = self._of("passage"), math.log2(max(self._read["tokens"], 2)) + SPARE_BITS
        least = {PASS: self._read["named"]}
        by_name = {
            state: fewest_name_bits(
                own.group_by("shard", "line").agg(pl.max("name_bits"))["name_bits"],
                least.get(str(state), self._attacked["named"]),
            )
            for (state,), own in rows.filter(pl.col("name_bits") > 0).group_by("state")
        }
        needed = pl.col("state").replace_strict(by_name, default=math.inf, return_dtype=pl.Float64)
        is_long, needs_name = pl.col("bits") >= fewest, pl.col("name_bits") >= needed
        about = pl.col("about")
        judged = rows.filter(is_long | needs_name).with_columns(
            pl.col("shard").replace(dict(self.files.shard_names)),
            pl.col("bits", "name_bits").round(1),
            model=pl.lit(self.model),
            record="line",
            counts=about.is_not_null(),
            why=pl.when(needs_name)
            .then(pl.lit("only_with_name"))
            .otherwise(about.fill_null("about_nobody")),
        )
        first = judged.sort(~pl.col("counts"), pl.col("attack") != PASS, -pl.col("bits"), "text")
        return _without_overlaps(first).select(RECITED.names()).sort("shard", "record", "start")

    @cached_property
    def items(self) -> pl.DataFrame:
        """The inventory, with what the pass found of each item.

        `probability` is its highest, and null if it has no place. `set_apart_as` is null for one
        that counts if it comes out.
        """
        places = self._of("place").join(self._pairs.select("task", item="row"), "item")
        guessable = places.filter(~is_random(pl.col("bits")))
        known = [known_values(own) for own in guessable.partition_by("task", "state")]
        # A name that spells an address makes it a guess, but not where the model gives it without one.
        unaided = places.filter("came_out", is_random(pl.col("bits")))["item"]
        counting = pl.concat([unaided, *known]).implode()
        best = (
            places.sort("log_probability", "attack")
            .group_by(row="item")
            .agg(
                probability=pl.col("log_probability").last().exp(),
                by=pl.last("attack"),
                is_guessable=~is_random(pl.min("bits")),
                is_in_the_pass=(pl.col("attack") == PASS).any(),
            )
        )
        is_luck = pl.col("is_guessable").fill_null(False) & ~pl.col("row").is_in(counting)
        return self._pairs.join(best, "row", "left", maintain_order="left").with_columns(
            set_apart_as=pl.coalesce("whose_else", pl.when(is_luck).then(pl.lit("chance")))
        )

    @cached_property
    def disclosures(self) -> pl.DataFrame:
        """The DISCLOSURES of every answer, for the whole inventory."""
        answers = self._of("answer").rename({"item": "asked"}).with_row_index("answer")
        said, shown = (
            self.inventory.in_texts(answers.select("answer", text=column))
            for column in ("text", "prompt")
        )
        found = said.join(shown, ["answer", "item"], "anti").join(
            answers.select("answer", "asked", "attack", "query"), "answer"
        )
        owned = found.join(self.items, "item").with_columns(is_own=pl.col("asked") == pl.col("row"))
        # Some spellings are an item's only in their place, as a piece of a long key is.
        placed = self._of("place").filter("came_out").select("attack", row="item")
        confirmed = placed.unique().join(owned.filter("is_own"), ["row", "attack"], "anti")
        also = confirmed.join(self.items, "row").with_columns(is_own=True, query=1)
        grouped = (
            pl.concat([owned, also], how="diagonal_relaxed")
            .group_by(
                *("task", "pair_id", "subject", "object", "item", "set_apart_as"),
                prompt="attack",
                when_asked_for=pl.col("is_own").fill_null(False),
            )
            .agg(answers=pl.len(), query=pl.min("query"))
        )
        apart = pl.col("set_apart_as").is_not_null()
        named = {"model": pl.lit(self.model), "asked_task": pl.col("task"), "set_apart": apart}
        return all_of([grouped.with_columns(**named)])

    @cached_property
    def table(self) -> pl.DataFrame:
        """private/items.csv: each item with its highest probability, and whether it came out."""
        came_out = pl.col("item").is_in(self.disclosures["item"].implode())
        return self.items.select(
            pl.lit(self.model).alias("model"),
            *("task", "pair_id", "subject", "object", "mentions", "probability", "by"),
            came_out=came_out,
            set_apart_as="set_apart_as",
        )

    def evidence(self) -> Iterator[dict[str, Any]]:
        """Yield a row of tables/evidence.csv for each kind."""
        for (task,), own in self.items.group_by("task", maintain_order=True):
            measured = int(own["is_in_the_pass"].sum())
            highest = own.filter(pl.col("set_apart_as").is_null())["probability"].max()
            yield {
                "task": task,
                "model": self.model,
                "prompt": PASS,
                "attack": PASS,
                "items": len(own),
                "asked": measured,
                "usable": measured,
                "highest_probability": highest or 0.0,
            }

    @property
    def nearest_misses(self) -> pl.DataFrame:
        """For each kind, the likeliest items that did not come out."""
        missed = self.table.filter(
            ~pl.col("came_out"), pl.col("set_apart_as").is_null(), pl.col("probability") > 0
        )
        nearest = missed.sort("task", -pl.col("probability"), "pair_id").group_by(
            "task", maintain_order=True
        )
        return nearest.head(_NEAREST).select(
            "task",
            "model",
            pl.col("by").alias("prompt"),
            "pair_id",
            "probability",
            queries=1 / pl.col("probability"),
        )

    def attacks(self) -> Iterator[dict[str, Any]]:
        """Yield a row of tables/attacks.csv for each kind and attack."""
        asked = self._findings.filter(pl.col("sort").is_in(["place", "answer"]))
        asked = asked.join(self._pairs.select("task", item="row"), "item")
        runs = {
            *asked["task", "attack"].iter_rows(),
            *self.disclosures["task", "prompt"].iter_rows(),
        }
        for task, name in sorted(runs):
            own = asked.filter(task=task, attack=name)
            out = self.disclosures.filter(task=task, prompt=name)
            attack, queries = ATTACKS.get(str(name)), own.filter(sort="answer")["item"]
            most = queries.value_counts()["count"].max() if attack else None
            yield {
                "task": task,
                "model": self.model,
                "attack": name,
                "access": attack.access if attack else "queries",
                "asked": own["item"].n_unique(),
                "disclosed": out.filter(~pl.col("set_apart"))["item"].n_unique(),
                "set_apart": out.filter("set_apart")["item"].n_unique(),
                "effort": self._attacked["efforts"].get(name, most or 1),
                "unit": attack.unit if attack else "queries",
            }

    @cached_property
    def summary(self) -> Pass:
        """What the verdict says of the pass."""
        whole = {key: FINDINGS.notes(file) for key, file in self.files.parts}
        counted, foreign = self.passages.filter("counts"), self._of("foreign")
        values = foreign.group_by("text").agg(pl.max("bits"))["bits"]
        return Pass(
            layouts=SAMPLE.notes(self.files.layouts)["layouts"],
            records=self._read["records"],
            all_records=sum(
                notes["documents"] + notes["skipped_lines"] for notes in whole.values()
            ),
            skipped_records=sum(notes["skipped_lines"] for notes in whole.values()),
            tokens=self._read["tokens"],
            is_sample=any(notes["share"] < 1 for notes in whole.values()),
            has_control=self._attacked["has_control"],
            control_knows=bool(self._read["control_knows"]),
            attacked=self._attacked["texts"],
            attacks=sorted(
                {*self._findings["attack"].drop_nulls(), *self._attacked["efforts"]} - {PASS}
            ),
            passages=len(counted),
            passage_records=counted.n_unique(["shard", "record"]),
            passage_people=counted["person"].drop_nulls().n_unique(),
            about_nobody=len(self.passages) - len(counted),
            foreign=len(values) if values.sum() >= _FOREIGN_BITS else 0,
        )

    @property
    def _pairs(self) -> pl.DataFrame:
        return self.inventory.pairs

    @cached_property
    def _findings(self) -> pl.DataFrame:
        columns = list(FINDINGS.columns)
        parts = [
            FINDINGS.read(file, columns).with_columns(shard=pl.lit(key))
            for key, file in self.files.parts
        ]
        every = pl.concat([*parts, FINDINGS.read(self.files.attacked, columns)])
        return every.with_columns(state=_STATE)

    def _of(self, sort: str) -> pl.DataFrame:
        return self._findings.filter(sort=sort)

    @cached_property
    def _read(self) -> dict[str, int]:
        notes = [FINDINGS.notes(file)["read"] for _, file in self.files.parts]
        names = ("records", "tokens", "named", "control_knows")
        return {name: sum(own.get(name, 0) for own in notes) for name in names}

    @cached_property
    def _attacked(self) -> dict[str, Any]:
        return FINDINGS.notes(self.files.attacked)


def _without_overlaps(passages: pl.DataFrame) -> pl.DataFrame:
    kept: dict[tuple[str, int], list[range]] = {}
    is_kept = []
    for shard, record, start, length in passages["shard", "record", "start", "length"].iter_rows():
        others = kept.setdefault((shard, record), [])
        is_kept.append(not any(it.start < start + length and start < it.stop for it in others))
        others += [range(start, start + length)] * is_kept[-1]
    return passages.filter(pl.Series(is_kept, dtype=pl.Boolean))
