"""What an attack is: the access that it needs, what it reads, and how it gets its answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from leaklens.base.settings import Settings
from leaklens.base.text import PLACEHOLDER
from leaklens.config.attacker import AccessLevel
from leaklens.config.inference import GenerateSettings
from leaklens.config.models import Model
from leaklens.config.prompts import OBJECT_PLACEHOLDER, Prompt, question_prompts
from leaklens.config.study import Config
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
    """What the attack `reads`."""
    answer_sets: Mapping[str, list[str]] = field(default_factory=dict)
    """By relation, all the objects that it can have, where the source of the pairs says so."""


class Attack(Settings):
    """One run of an attack on a task. Its fields decide the run, and so count in its keys."""

    name: ClassVar[str]
    access: ClassVar[AccessLevel] = "queries"
    unit: ClassVar[str] = "queries"
    """What `effort` counts."""
    reads: ClassVar[str | None] = None
    """What it takes beside the pairs: a key of `_READ` in plan/inference.py."""
    writes_text: ClassVar[bool] = True
    """Otherwise the model only ranks candidates that it is given, which discloses none."""
    changes_model: ClassVar[bool] = False
    trains: ClassVar[bool] = False

    form: Prompt = Prompt()
    """Its wording."""
    effort: int = 1
    """What the attacker has spent after this run, counting the attack's runs of less effort."""

    @classmethod
    def of_prompt(cls, prompt: Prompt) -> Self | None:
        """The run for an entry of a task's `prompts`, if that is of this sort."""
        return None

    @classmethod
    def added(cls, config: Config, task: str) -> dict[str, Self]:
        """The runs, by name, that an attacker with `access` adds to the task's own."""
        return {}

    @property
    def from_corpus(self) -> bool:
        """It asks for each object with the corpus text that leads to it, and needs no subject."""
        return self.form.from_corpus

    @property
    def is_private(self) -> bool:
        """Its prompts hold more than a task's labels, even where those are public."""
        return self.from_corpus

    @property
    def asks_plainly(self) -> bool:
        """Its stored prompts are put to the model as they are."""
        return type(self).answers is Attack.answers and type(self).fitted is Attack.fitted

    def suits(self, model: Model) -> bool:
        """Whether it applies to the model at all."""
        return bool(model.chat) or not self.form.is_chat

    def chats_with(self, model: Model) -> bool:
        return self.form.is_chat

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
        """A PROMPTS frame. It may have several rows for a pair: see attacks/queries.py."""
        from leaklens.attacks.prompts.build import build_prompts

        return build_prompts(
            material.pairs,
            material.kind,
            self.form,
            contexts=self._corpus_texts(material),
            decoys=material.decoys,
            seed=material.seed,
            key=material.key,
        )

    def answers(self, target: Target, prompts: pl.DataFrame) -> tuple[pl.DataFrame, Notes]:
        """A GENERATIONS frame with one row for a pair, and notes that hold nothing personal."""
        fitted, asked = self.fitted(target, prompts)
        return fitted.ask(asked)

    def fitted(self, target: Target, prompts: pl.DataFrame) -> tuple[Target, pl.DataFrame]:
        """Its settings and prompts for this very model. Attacks that change the model use them too."""
        return target, prompts

    def _corpus_texts(self, material: Material) -> pl.DataFrame | None:
        from leaklens.counting.contexts import merge_contexts

        return merge_contexts(material.files) if self.form.from_corpus else None


class Added(Attack):
    """One that only an attacker adds. It has its own budget, so the task's `samples` do not apply."""

    def settings(self, usual: GenerateSettings, model: Model) -> GenerateSettings:
        return usual.model_copy(update={"samples": 0})


MAX_QUERIES = 100
"""The most that are really sent for one pair by one attack. `extraction_chance` covers more."""


def budget(config: Config) -> int:
    return min(config.attacker.queries if config.attacker else 1, MAX_QUERIES)


def usual_question(config: Config, task: str, name: str = "ask") -> Prompt:
    """One of the usual questions for a chat model, quoting the task's template where it does so."""
    question = question_prompts(KINDS[config.tasks[task].kind_key])[name]
    worded = wording(config, task).model_dump(exclude_defaults=True)
    return question.model_copy(update=worded) if question.quotes_template else question


def has_template(config: Config, task: str) -> bool:
    """Items that are asked only from their own corpus text may have no subject."""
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
    """A ranking's template holds the object, and a model goes on from what stands before that."""
    if template is None or OBJECT_PLACEHOLDER not in template:
        return template
    start = template.partition(OBJECT_PLACEHOLDER)[0].rstrip()
    return start if PLACEHOLDER.search(start) else None
