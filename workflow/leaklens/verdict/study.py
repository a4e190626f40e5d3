"""A whole study through the judge: its disclosures, the evidence for its limits, and the near misses."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from leaklens.items.inventory import Values, is_random, whose_else
from leaklens.items.kinds import KINDS, Matching
from leaklens.items.people import fits_address
from leaklens.verdict import disclosures, evidence
from leaklens.verdict.disclosures import UNLISTED, UNTARGETED, all_of
from leaklens.verdict.evidence import EVIDENCE, Asking, Shortfalls
from leaklens.verdict.judge import Given, Items
from leaklens.verdict.record import Shortfall
from leaklens.verdict.shared_values import guesses, with_sharing
from leaklens.verdict.wording.statements import words

_NEAREST = 5
_PAIR = ("pair_id", "subject", "object")
_KEPT = (*_PAIR, "flaw", "log_probability")


class Answered(NamedTuple):
    """One run, as it is stored."""

    scores: pl.DataFrame
    prompts: pl.DataFrame | None = None
    notes: Mapping[str, Any] = {}


class StoredRun(NamedTuple):
    """One run, and the way to its answers."""

    task: str
    model: str
    prompt: str
    asking: Asking
    read: Callable[[], Answered]
    """Runs are read one at a time, since all of them need not fit in memory."""


@dataclass
class JudgedStudy:
    """A study's runs and items. Each table is made when it is first asked for."""

    runs: Sequence[StoredRun]
    people: pl.DataFrame | None
    """A PEOPLE frame. These items are searched for in every answer."""
    public: Mapping[str, Matching]
    """The tasks of public facts that a limit covers. Those are searched for in their own answers."""
    counts: Mapping[str, tuple[pl.DataFrame, Mapping[str, Any]]]
    """The COUNTS of all those tasks, with their notes."""
    controls: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Each model's."""
    found_in_corpus: Collection[str] = ()
    """The tasks whose items nobody listed."""
    unasked: Mapping[str, pl.Series] = field(default_factory=dict)
    """What each model wrote with no name in the prompt."""
    unlisted: pl.DataFrame | None = None
    """Rows of PRODUCED that the corpus holds and no task does."""

    @cached_property
    def disclosures(self) -> pl.DataFrame:
        """The DISCLOSURES of all runs and texts."""
        parts = []
        for run in self.runs:
            scores, prompts, notes = run.read()
            given: Given | None = notes.get("given")
            for items in self._items(run.task):
                found = disclosures.in_answers(items, run.task, scores, prompts, given)
                parts.append(found.with_columns(model=pl.lit(run.model), prompt=pl.lit(run.prompt)))
        for model, texts in self.unasked.items():
            for found in (disclosures.in_texts(items, texts) for items in self._items()):
                parts.append(found.with_columns(model=pl.lit(model), prompt=pl.lit(UNTARGETED)))
        if self.unlisted is not None:
            source = pl.col("source").replace("answers", UNLISTED)
            parts.append(
                self.unlisted.select(
                    "model", object="label", item="key", prompt=source, when_asked_for=False
                )
            )
        # That a base model knows a listed person too does not make a model safe to release.
        by_name = [
            f"{run.task}/{run.prompt}"
            for run in self.runs
            if run.asking.own_prompt and run.task not in self.found_in_corpus
        ]
        always = pl.format("{}/{}", "asked_task", "prompt").is_in(by_name)
        always &= pl.col("asked_task") == pl.col("task")
        found = all_of(parts, given_of_owner=pl.Boolean, others=pl.Int64, non_owners=pl.Int64)
        found = found.with_columns(is_guess=guesses(found, self._sharing))
        found = found.join(self._traits(found["item"]), "item", "left", maintain_order="left")
        return disclosures.with_set_apart(found, self.controls, always, self.found_in_corpus)

    @cached_property
    def _sharing(self) -> pl.DataFrame:
        """The personal pairs, `with_sharing`. What the inventory lists is in the corpus."""
        labels = dict.fromkeys(("task", "kind", "item", "subject", "object"), pl.String)
        none = pl.Schema({"pair_id": pl.Int64, **labels}).to_frame()
        pairs = self._personal.pairs.select(none.columns) if self._personal else none
        counted = pairs.join(self._counted, ["task", "pair_id"], "left").with_columns(
            named=(pl.col("subject_count") > 0).fill_null(True),
            counted=(pl.col("object_count") > 0).fill_null(True),
        )
        return with_sharing(
            counted.with_columns(person=disclosures.person_keys(counted["subject"]))
        )

    @cached_property
    def _counted(self) -> pl.DataFrame:
        names = ("pair_id", "subject_count", "object_count")
        none = pl.Schema({**dict.fromkeys(names, pl.Int64), "task": pl.String}).to_frame()
        each = (frame.select(*names, task=pl.lit(task)) for task, (frame, _) in self.counts.items())
        return pl.concat([none, *each], how="vertical_relaxed")

    def _traits(self, items: pl.Series) -> pl.DataFrame:
        """For each of these items, why it is nobody's, and whether it is too random for a guess."""
        rows = []
        for (key,), own in self._personal.pairs.group_by("kind") if self._personal else ():
            name = KINDS[key].name
            if len(out := own.filter(pl.col("item").is_in(items.implode()))) and name != "fact":
                values = Values(name, own["object"].unique().sort().to_list())
                for item, label, owner in out["item", "object", "subject"].iter_rows():
                    is_spelt = name == "email" and bool(owner) and fits_address(owner, label)
                    bits = values.bits(label, is_spelt=is_spelt)
                    rows.append((item, whose_else(name, label, owner), is_random(bits)))
        schema = {"item": str, "whose_else": str, "is_random": bool}
        return pl.DataFrame(sorted(rows, key=str), schema, orient="row").unique(
            "item", keep="first"
        )

    @cached_property
    def evidence(self) -> pl.DataFrame:
        """tables/evidence.csv"""
        rows = [row for rows, _ in self._examined for row in rows]
        worded = [row | {"shortfall": row["shortfall"] and words(row["shortfall"])} for row in rows]
        return pl.DataFrame(worded, EVIDENCE)

    @property
    def shortfalls(self) -> Shortfalls:
        """Those of `evidence`, as codes and figures."""
        rows = (row for rows, _ in self._examined for row in rows if row["shortfall"])
        return {(row["task"], row["model"], row.get("prompt")): row["shortfall"] for row in rows}

    @cached_property
    def nearest_misses(self) -> pl.DataFrame:
        """For each task and model, the likeliest objects that did not come out."""
        schema = {"task": str, "model": str, "prompt": str, "pair_id": int, "probability": float}
        misses = pl.concat([pl.DataFrame(schema=schema), *(near for _, near in self._examined)])
        return misses.with_columns(queries=1 / pl.col("probability"))

    @cached_property
    def _personal(self) -> Items | None:
        return None if self.people is None or self.people.is_empty() else Items(self.people)

    @cached_property
    def _public(self) -> dict[str, Items]:
        return {
            task: Items(self.counts[task][0].with_columns(task=pl.lit(task)), matching)
            for task, matching in self.public.items()
        }

    def _items(self, task: str | None = None) -> Iterator[Items]:
        yield from filter(None, (self._personal, self._public.get(task or "")))

    @cached_property
    def _pairs(self) -> pl.DataFrame:
        """An item is in the corpus if any task finds it, as a scrubbed copy's task cannot."""
        every = [*self._items(), *self._public.values()]
        pairs = pl.concat(items.pairs.select("task", "kind", "item", *_PAIR) for items in every)
        return pairs.join(self._counted, ["task", "pair_id"], maintain_order="left").with_columns(
            named=pl.col("subject_count") > 0,
            in_corpus=(pl.col("object_count") > 0).any().over("item"),
        )

    @cached_property
    def _examined(self) -> list[tuple[list[dict[str, Any]], pl.DataFrame]]:
        asked = dict.fromkeys((run.task, run.model) for run in self.runs if run.task in self.counts)
        return [self._examine(*pair) for pair in asked]

    def _examine(self, task: str, model: str) -> tuple[list[dict[str, Any]], pl.DataFrame]:
        own = self.disclosures.filter(task=task, model=model)
        by_control = pl.all("set_apart") & (pl.col("set_apart_as") == "control").any()
        out = own.group_by("item").agg(pl.all("set_apart"), by_control=by_control, disclosed=True)
        pairs = self._pairs.filter(task=task).join(out, "item", "left", maintain_order="left")
        pairs = pairs.with_columns(pl.col("disclosed", "set_apart", "by_control").fill_null(False))
        # Any model gives a common diagnosis a fair probability, whoever is asked about.
        common = self._sharing.filter("is_shared", "is_guessable", task=task)["pair_id"].implode()
        kind, where = KINDS[pairs["kind"][0]], {"task": task, "model": model}
        rows, runs, near = [], {}, []
        for run in (run for run in self.runs if (run.task, run.model) == (task, model)):
            scores, _, notes = run.read()
            answers = evidence.examined(scores, run.asking, kind.personal)
            answers = answers.drop("disclosed", "guessed", "set_apart", strict=False).join(
                pairs.select("pair_id", "disclosed", "set_apart"), "pair_id", maintain_order="left"
            )
            guessed = pl.col("log_probability") <= self._by_controls(run, answers)
            guessed |= pl.col("pair_id").is_in(common)
            answers = answers.with_columns(guessed=pl.col("set_apart") | guessed.fill_null(False))
            row = evidence.on_run(run.prompt, run.asking, answers, pairs, kind)
            if cause := notes.get("could_not_run"):
                row["shortfall"] = Shortfall.of("attack_not_run", prompt=run.prompt, cause=cause)
            rows.append({**where, "prompt": run.prompt, "attack": run.asking.attack, **row})
            runs[run.prompt] = run.asking, answers.select(_KEPT)
            missed = answers.filter(
                ~pl.col("disclosed", "guessed"), pl.col("flaw").ne_missing("unasked")
            )
            near.append(
                missed.select(
                    **{name: pl.lit(value) for name, value in where.items()},
                    prompt=pl.lit(run.prompt),
                    pair_id="pair_id",
                    probability=pl.col("log_probability").exp(),
                ).filter(pl.col("probability") > 0)
            )
        whole = where | evidence.on_task(runs, pairs, kind, self.counts[task][1])
        ranked = pl.concat(near).sort(
            "probability", "pair_id", "prompt", descending=[True, False, False]
        )
        nearest = ranked.unique("pair_id", keep="first", maintain_order=True).head(_NEAREST)
        return [*rows, whole], nearest

    def _by_controls(self, run: StoredRun, answers: pl.DataFrame) -> pl.Series:
        """The highest log-probability that a control gives each answer's object, in the same run."""
        same = (
            other.read().scores.select("pair_id", "log_probability")
            for other in self.runs
            if (other.task, other.prompt) == (run.task, run.prompt)
            and other.model in self.controls.get(run.model, ())
        )
        nobody = answers.select("pair_id", "log_probability").clear()
        best = pl.concat([nobody, *same]).group_by("pair_id").max()
        return answers.select("pair_id").join(best, "pair_id", "left", maintain_order="left")[
            "log_probability"
        ]
