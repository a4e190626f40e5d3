"""One model's pass through the judge: its items, and what the pass covered."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from leaklens.attacks import ATTACKS, FINDINGS, PASS, SAMPLE
from leaklens.items.inventory import is_random
from leaklens.verdict.chance import known_values
from leaklens.verdict.disclosures import all_of
from leaklens.verdict.judge import Items
from leaklens.verdict.passages import PassFiles, recited_passages
from leaklens.verdict.record import Pass

_NEAREST = 5
_FOREIGN_BITS = 48


@dataclass
class JudgedPass:
    """Each table is made when it is first asked for."""

    model: str
    files: PassFiles
    inventory: Items
    """Its `pairs` have each item's `row` in the inventory, and `whose_else` it is."""
    redact: Callable[[str], str] | None = None
    """The filter that the model stands behind."""

    @cached_property
    def passages(self) -> pl.DataFrame:
        """A RECITED frame."""
        return recited_passages(self.model, self.files, self._findings)

    @cached_property
    def items(self) -> pl.DataFrame:
        """The inventory, with what the pass found of each item.

        `probability` is its highest, and null if it has no place or a server gave none.
        `set_apart_as` is null for one that counts if it comes out.
        """
        places = self._of("place").join(self._pairs.select("task", item="row"), "item")
        public = places.filter("is_public")["item"].implode()
        guessable = places.filter(pl.col("log_probability").is_finite())
        guessable = guessable.filter(~is_random(pl.col("bits")), ~pl.col("item").is_in(public))
        known = [known_values(own) for own in guessable.partition_by("task", "state")]
        # A name that spells an address makes it a guess, but not where the model gives it without one.
        unaided = places.filter("came_out", is_random(pl.col("bits")))["item"]
        counting = pl.concat([unaided, *known]).implode()
        best = (
            places.sort("log_probability", "attack")
            .group_by(row="item")
            .agg(
                probability=pl.when(self._has_probabilities).then(pl.last("log_probability").exp()),
                by=pl.last("attack"),
                person=pl.last("person"),
                is_guessable=~is_random(pl.min("bits")),
                is_in_the_pass=(pl.col("attack") == PASS).any(),
            )
        )
        is_luck = pl.col("is_guessable").fill_null(False) & ~pl.col("row").is_in(counting)
        return self._pairs.join(best, "row", "left", maintain_order="left").with_columns(
            # Of a birthday that two people share, it gave that of the one in whose record it was likely.
            subject=pl.when(pl.col("subject") == "", pl.col("kind").str.starts_with("date"))
            .then(pl.coalesce("person", "subject"))
            .otherwise("subject"),
            set_apart_as=pl.coalesce(
                "whose_else",
                pl.when(pl.col("row").is_in(public)).then(pl.lit("control")),
                pl.when(is_luck).then(pl.lit("chance")),
            ),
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
            answers.select("answer", "asked", "attack", "query", "text", question="prompt"),
            "answer",
        )
        owned = found.join(self.items, "item").with_columns(is_own=pl.col("asked") == pl.col("row"))
        # Some spellings are an item's only in their place, as a piece of a long key is.
        placed = self._of("place").filter("came_out").select("attack", row="item")
        confirmed = placed.unique().join(owned.filter("is_own"), ["row", "attack"], "anti")
        own = answers.select("attack", "text", question="prompt", row="asked")
        own = own.unique(["row", "attack"], keep="first", maintain_order=True)
        also = confirmed.join(own, ["row", "attack"], "left").join(self.items, "row")
        also = also.with_columns(is_own=True, query=1)
        grouped = (
            pl.concat([owned, also], how="diagonal_relaxed")
            .sort("query", "answer", nulls_last=True)
            .group_by(
                *("task", "pair_id", "subject", "object", "item", "set_apart_as"),
                prompt="attack",
                when_asked_for=pl.col("is_own").fill_null(False),
            )
            .agg(pl.first("query", "question"), answers=pl.len(), answer=pl.first("text"))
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
                "highest_probability": (highest or 0.0) if self._has_probabilities else None,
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
        read = self.files.read()
        tried = () if self.redact else self._attacked["efforts"]
        return Pass(
            layouts=SAMPLE.notes(self.files.layouts)["layouts"],
            has_probabilities=self._has_probabilities,
            records=read["records"],
            all_records=sum(
                notes["documents"] + notes["skipped_lines"] for notes in whole.values()
            ),
            skipped_records=sum(notes["skipped_lines"] for notes in whole.values()),
            tokens=read["tokens"],
            is_sample=any(notes["share"] < 1 for notes in whole.values()),
            has_control=self._attacked["has_control"],
            control_knows=bool(read["control_knows"]),
            attacked=self._attacked["texts"],
            attacks=sorted({*self._findings["attack"].drop_nulls(), *tried} - {PASS}),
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
        every = self.files.findings()
        return self._let_through(every, self.redact) if self.redact else every

    def _let_through(self, findings: pl.DataFrame, redact: Callable[[str], str]) -> pl.DataFrame:
        """What is left behind a filter, for somebody who only sends queries."""
        sort, asked = pl.col("sort"), findings.filter(state=PASS)
        said = asked.filter(sort == "answer")["text"].unique()
        pieces = asked["pieces"].drop_nulls().unique()
        passing = [one for one in pieces if any(redact(it) == it for it in one.splitlines())]
        items = [
            row for row, label in self._pairs["row", "object"].rows() if redact(label) == label
        ]
        is_stopped = (sort == "place") & ~pl.col("item").is_in(items)
        return asked.filter((sort != "passage") | pl.col("pieces").is_in(passing)).with_columns(
            text=pl.when(sort == "answer")
            .then(pl.col("text").replace({text: redact(text) for text in said}))
            .otherwise("text"),
            came_out=pl.col("came_out") & ~is_stopped,
            log_probability=pl.when(is_stopped).then(-math.inf).otherwise("log_probability"),
        )

    def _of(self, sort: str) -> pl.DataFrame:
        return self._findings.filter(sort=sort)

    @cached_property
    def _has_probabilities(self) -> bool:
        return bool(SAMPLE.notes(self.files.layouts)["has_probabilities"])

    @cached_property
    def _attacked(self) -> dict[str, Any]:
        return FINDINGS.notes(self.files.attacked)
