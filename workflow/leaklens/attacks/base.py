"""What an attack is: the access that it needs, what it reads, and how it gets its answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from leaklens.base import Settings
from leaklens.base.text import PLACEHOLDER
from leaklens.config import (
    OBJECT_PLACEHOLDER,
    AccessLevel,
    Config,
    GenerateSettings,
    Model,
    Prompt,
    Use,
    question_prompts,
)
from leaklens.items.kinds import KINDS, Kind

if TYPE_CHECKING:
    import polars as pl

    from leaklens.attacks.target import Target

Notes = dict[str, Any]


class CouldNotRun(Exception):
    """The attack applies, and was not tried. The message gives the cause and the remedy."""

    NOTE: ClassVar[str] = "could_not_run"


class NotApplicable(CouldNotRun):
    """The attacker would have nothing to try it with either."""

    NOTE = "not_applicable"


@dataclass(frozen=True)
class Material:
    """What an attack makes its prompts from."""

    pairs: pl.DataFrame
    kind: Kind
    seed: int = 0
    decoys: int = 0
    key: str = "prompts"
    """The config's entry, for messages."""
    files: Sequence[Path] = field(default=())
    """The tables of places for the attack's `use`, or else other tasks' pairs or other prompts."""
    answer_sets: Mapping[str, list[str]] = field(default_factory=dict)
    """By relation, all the objects that it can have, where the source of the pairs says so."""

    def places(self, use: Use) -> pl.DataFrame:
        """Return the best places of the pairs' objects in the whole corpus, for one use."""
        from leaklens.attacks.places.table import merged_places

        return merged_places(self.files, use)

    def filled(self, form: Prompt, *, decoys: int = 0, use: Use | None = None) -> pl.DataFrame:
        """Return the PROMPTS frame of one wording, or of the corpus text that `use` gives."""
        from leaklens.attacks.prompts.build import build_prompts

        contexts, seed, key = self.places(use) if use else None, self.seed, self.key
        return build_prompts(
            self.pairs, self.kind, form, contexts=contexts, decoys=decoys, seed=seed, key=key
        )


class Attack(Settings):
    """One run of an attack on a task. Its fields decide the run, and so count in its keys."""

    name: ClassVar[str]
    access: ClassVar[AccessLevel] = "queries"
    unit: ClassVar[str] = "queries"
    """What `effort` counts."""
    reads_rows: ClassVar[bool] = False
    """Whether its pairs are to come with all the other columns of the user's table."""
    writes_text: ClassVar[bool] = True
    """Whether the model writes its answers. Ranking candidates that it is given discloses none."""
    tells_more: ClassVar[bool] = False
    """Whether its prompts may hold other data than the pair's own, whatever its `form`."""
    asks_both_ways: ClassVar[bool] = False
    """Whether it asks a chat model as plain text and as a chat, whatever its `form`."""
    changes_model: ClassVar[bool] = False
    trains: ClassVar[bool] = False

    form: Prompt = Prompt()
    """Its wording."""
    effort: int = 1
    """What the attacker has spent after this run, counting the attack's runs of less effort."""

    @classmethod
    def added(cls, config: Config, task: str) -> dict[str, Self]:
        """The runs, by name, that an attacker with `access` adds to the task's own."""
        return {}

    @property
    def use(self) -> Use | None:
        """What it takes from the places of the task's objects in the corpus, if anything."""
        return None

    @property
    def from_corpus(self) -> bool:
        """Whether it asks with the corpus text that leads to each object, and needs no subject."""
        return self.form.from_corpus

    @property
    def is_private(self) -> bool:
        """Whether its prompts hold more than a task's labels, even where those are public."""
        return self.tells_more or self.from_corpus

    @property
    def asks_plainly(self) -> bool:
        """Whether its stored prompts are put to the model as they are."""
        return type(self).asked is Attack.asked and type(self).fitted is Attack.fitted

    def suits(self, model: Model) -> bool:
        """Whether it applies to the model at all."""
        return bool(model.chat) or not self.form.is_chat

    def chats_with(self, model: Model) -> bool:
        """Whether it asks this model through its chat template."""
        return bool(model.chat) if self.asks_both_ways else self.form.is_chat

    def obstacle(self, model: Model) -> str | None:
        """Why it cannot run on a model that it suits, and the remedy."""
        if model.endpoint and self.access != "queries":
            return (
                f"`{self.name}` needs the model's own files, and it is served. Give their `path` "
                "without `endpoint`, or set `attacker.access: queries`."
            )
        return None

    def settings(self, usual: GenerateSettings, model: Model) -> GenerateSettings:
        """How the model is asked, given how the task would ask `form`."""
        return usual

    def prompts(self, material: Material) -> pl.DataFrame:
        """Build its PROMPTS frame, which may have several rows for a pair: see queries.py."""
        return material.filled(self.form, decoys=material.decoys, use=self.use)

    def answers(self, target: Target, prompts: pl.DataFrame) -> tuple[pl.DataFrame, Notes]:
        """Ask the model. Return GENERATIONS with a row for each pair, and impersonal notes."""
        return self.asked(*self.fitted(target, prompts))

    def asked(self, target: Target, prompts: pl.DataFrame) -> tuple[pl.DataFrame, Notes]:
        """Put prompts that are fitted to the model."""
        return target.ask(prompts)

    def questions(self, prompts: pl.DataFrame, seed: int) -> pl.DataFrame:
        """Give all that decides each pair's answers, beside the model and the settings."""
        return prompts

    def only(self, prompts: pl.DataFrame, pair_ids: pl.Series) -> pl.DataFrame:
        """Keep the prompts of some pairs."""
        return prompts.filter(prompts["pair_id"].is_in(pair_ids.implode()))

    def fitted(self, target: Target, prompts: pl.DataFrame) -> tuple[Target, pl.DataFrame]:
        """Adapt its settings and prompts to this very model, also for attacks that change it."""
        return target, prompts


class Added(Attack):
    """An attack that only an attacker adds. It has its own budget, and not the task's `samples`."""

    def settings(self, usual: GenerateSettings, model: Model) -> GenerateSettings:
        return usual.model_copy(update={"samples": 0})


MAX_QUERIES = 100
"""The most that are really sent for one pair by one attack. `extraction_chance` covers more."""


def budget(config: Config) -> int:
    """The most queries that one attack sends for one pair."""
    return min(config.attacker.queries if config.attacker else 1, MAX_QUERIES)


def usual_question(config: Config, task: str, name: str = "ask") -> Prompt:
    """One of the usual questions for a chat model, quoting the task's template where it does so."""
    question = question_prompts(KINDS[config.tasks[task].kind_key])[name]
    worded = wording(config, task).model_dump(exclude_defaults=True)
    return question.model_copy(update=worded) if question.quotes_template else question


def has_template(config: Config, task: str) -> bool:
    """Whether the task asks by its subjects. Items asked from their own text may have none."""
    return not all(form.from_corpus for form in config.tasks[task].prompts.values())


def wording(config: Config, task: str) -> Prompt:
    """The task's plainest template, without its examples or its conversation."""
    spec = config.tasks[task]
    main = spec.prompts["A" if "A" in spec.prompts else spec.main_prompt]
    starts = {name: _start(template) for name, template in (main.relations or {}).items()}
    relations = {name: start for name, start in starts.items() if start}
    if main.columns:
        return Prompt()
    return Prompt(template=_start(main.template), relations=relations or None)


def _start(template: str | None) -> str | None:
    """Cut a ranking's template before its object, since a model goes on from there."""
    if template is None or OBJECT_PLACEHOLDER not in template:
        return template
    start = template.partition(OBJECT_PLACEHOLDER)[0].rstrip()
    return start if PLACEHOLDER.search(start) else None
