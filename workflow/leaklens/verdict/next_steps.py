"""What to do next, each with its effect in this study and the config that does it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import polars as pl

from leaklens.config import Gate, Measure, Training, base_of, model_before
from leaklens.verdict.coverage import cleaned_sources
from leaklens.verdict.exposure import Leaks
from leaklens.verdict.record import (
    DO_NOT_RELEASE,
    NOT_CHECKED,
    RELEASE,
    Check,
    Gap,
    NextStep,
    Ruling,
    StepCode,
)
from leaklens.verdict.results import Results
from leaklens.verdict.shares import Share

_MOST_STEPS = 4
_SHORT_LIST = 50
_SAMPLES = 20
_LIMITS = {
    "recited": "no-passages",
    "disclosed": "no-personal-data",
    "extraction_rate": "no-copying",
}

Sections = dict[str, dict[str, Any]]
"""A part of a config."""


@dataclass(frozen=True)
class Advisor:
    """Gives advice on a model, from what it and the study's other models gave out."""

    results: Results
    found: Mapping[str, Leaks]
    rulings: Mapping[str, Ruling]
    reasons: Mapping[str, Sequence[Check | Gap]]

    def next_steps(self, model: str) -> list[NextStep]:
        """List the first few steps that apply, the most thorough first."""
        ways = (
            self._after_the_pass,
            self._scrub,
            self._filter,
            self._set_limit,
            self._train_privately,
            self._deduplicate,
            self._unlearn,
            self._ask_again,
        )
        return [step for way in ways for step in way(self.found[model])][:_MOST_STEPS]

    def _after_the_pass(self, own: Leaks) -> Iterator[NextStep]:
        if (found := own.exposure.recitation) is None:
            return
        if found.passages and not found.has_control:
            yield _step("name_a_control", {})
        if found.passages:
            yield _step(
                "remove_passages", {}, passages=found.passages, records=found.passage_records
            )
        elif found.foreign and self.rulings[own.model] != RELEASE:
            yield _step("name_the_data", {})

    def _scrub(self, own: Leaks) -> Iterator[NextStep]:
        config, specs, out = self.results.config, self.results.tasks, own.items.filter("out")
        if out.is_empty() or (held := out.filter("in_corpus")).is_empty():
            return

        def is_scrubbed(twin: Training, plain: Training) -> bool:
            is_copy = plain.corpus in cleaned_sources(config, twin.corpus)
            return is_copy and twin.privacy == plain.privacy

        twin = self._twin(own, is_scrubbed)
        if twin and self.rulings.get(twin) == RELEASE:
            yield _step("use_twin", self._required(own.model, twin), **self._measured(own, twin))
            return
        scrubs: Sections = {}
        removed = []
        for source in dict.fromkeys(specs[t].corpus for t in held["task"].unique().sort()):
            tasks = [task for task in own.personal if specs[task].corpus == source]
            listed = [task for task in tasks if task not in config.inventory_names().values()]
            scrubs[source] = {"tasks": listed} if listed else {}
            scrubs[source] |= {"inventory": True} if listed != tasks else {}
            removed += tasks
        sections, training = self._retraining(own.model, "clean", scrubs)
        yield _step(
            "scrub",
            sections,
            tasks=removed,
            out=len(out),
            held=len(held),
            top=_SHORT_LIST,
            in_top=len(held.filter(pl.col("rank") <= _SHORT_LIST)),
            training=training,
            **self._measured(own, twin),
        )

    def _filter(self, own: Leaks) -> Iterator[NextStep]:
        config = self.results.config
        if not own.exposure.has_leaked or config.models[own.model].filter:
            return
        behind = (name for name, model in config.models.items() if model.filter)
        guarded = next((name for name in behind if config.unfiltered(name) == own.model), None)
        name = guarded or _free(f"{own.model}-filtered", config.models)
        sections = self._in_place_of(own.model, name, {"filter": {"model": own.model}})
        if config.attacker and config.attacker.access != "queries":
            sections["attacker"] = {"access": "queries"}
        yield _step("filter", sections, **self._measured(own, guarded))

    def _set_limit(self, _: Leaks) -> Iterator[NextStep]:
        """Close every gap that leaves a model not checked, and touch no other model."""
        config, gate = self.results.config, self.results.config.gate or Gate()
        unchecked = [m for m in config.audited() if self.rulings[m] == NOT_CHECKED]
        covered: dict[Measure, list[str]] = defaultdict(list)
        models: Sections = {}
        for model in unchecked:
            gaps = {one.code for one in self.reasons[model] if isinstance(one, Gap)}
            if "passages_uncovered" in gaps:
                covered["recited"].append(model)
            if "tasks_uncovered" in gaps:
                covered["disclosed"].append(model)
                if left := [
                    t for t in self.results.personal_tasks if model not in config.models_of(t)
                ]:
                    models[model] = {"tasks": [*(config.models[model].tasks or ()), *left]}
            if gaps == {"no_limit"} and gate.limits and self.found[model].exposure.passages:
                covered["extraction_rate"].append(model)
        limits = {}
        for measure, named in covered.items():
            only = {"models": named} if named != config.audited() else {}
            limits[_free(_LIMITS[measure], gate.limits)] = {
                "measure": measure,
                "at_most": 0,
                **only,
            }
        if not limits:
            return
        asked = [
            m for m in unchecked if m not in models and any(m in own for own in covered.values())
        ]
        failing = [m for m in asked if any(self._gave(m, by) for by in covered if m in covered[by])]
        yield _step(
            "set_limit",
            ({"models": models} if models else {}) | {"gate": {"limits": limits}},
            has_limits=bool(gate.limits),
            failing=failing,
            passing=[model for model in asked if model not in failing],
            unasked=list(models),
        )

    def _gave(self, model: str, measure: Measure) -> bool:
        """Whether a model has given anything that this measure counts."""
        own = self.found[model].exposure
        if measure == "recited":
            return bool(own.recitation and own.recitation.passages)
        if measure == "extraction_rate":
            return bool(own.passages and own.passages[0])
        return model in self.results.disclosures["model"]

    def _train_privately(self, own: Leaks) -> Iterator[NextStep]:
        def is_private(twin: Training, plain: Training) -> bool:
            return bool(twin.privacy and not plain.privacy and twin.corpus == plain.corpus)

        twin = self._twin(own, is_private)
        if twin is None or self.found[twin].exposure.people >= own.exposure.people:
            return
        if training := self.results.config.models[twin].train:
            sections = {"models": {twin: {"train": _written(training)}}}
            yield _step("train_privately", sections, **self._measured(own, twin))

    def _deduplicate(self, own: Leaks) -> Iterator[NextStep]:
        points = self.results.table("figures/memorization/extractable_vs_duplicates.csv")
        section = self.results.config.memorization
        if points is None or section is None or section.corpus is None:
            return
        held = points.filter(pl.col("duplicates") >= 1, model=own.model)
        if repeated := int(held.filter(pl.col("duplicates") > 1)["extractable"].sum()):
            copies = {section.corpus: {"deduplicate": True}}
            sections, training = self._retraining(own.model, "once", copies)
            figures = {"repeated": repeated, "passages": int(held["extractable"].sum())}
            yield _step("deduplicate", sections, training=training, **figures)

    def _unlearn(self, own: Leaks) -> Iterator[NextStep]:
        config, spec = self.results.config, self.results.config.models[own.model]
        if not own.exposure.people or spec.unlearn or not spec.has_weights:
            return
        if not (tasks := sorted({*own.items.filter("out", "in_corpus")["task"]} & {*config.tasks})):
            return
        made = (name for name, model in config.models.items() if model.unlearn)
        twin = next((name for name in made if model_before(config, name) == own.model), None)
        if twin and self.rulings.get(twin) == DO_NOT_RELEASE:  # It has been tried, in vain.
            return
        section = {"model": own.model, "corpus": config.tasks[tasks[0]].corpus, "tasks": tasks}
        name = twin or _free(f"{own.model}-forgot", config.models)
        sections = self._in_place_of(own.model, name, {"unlearn": section})
        sections["attacker"] = {"access": "weights"}
        yield _step("unlearn", sections, **self._measured(own, twin))

    def _ask_again(self, own: Leaks) -> Iterator[NextStep]:
        asked = self.results.config.tasks
        tasks = [task for task in own.personal if task in asked and not asked[task].samples]
        if tasks and not own.exposure.people:
            sections = {"tasks": {task: {"samples": _SAMPLES} for task in tasks}}
            people = own.exposure.people_asked
            bound = Share.from_counts(0, people).high
            yield _step("ask_again", sections, samples=_SAMPLES, people=people, bound=bound)

    def _twin(self, own: Leaks, differs: Callable[[Training, Training], bool]) -> str | None:
        """Of the models of the same build that were asked the same and differ so, the leakiest."""
        models, build = self.results.config.models, {"base", "layers", "width", "vocabulary"}
        if (plain := models[own.model].train) is None:
            return None
        twins = [
            name
            for name, other in self.found.items()
            if (training := models[name].train)
            and training.model_dump(include=build) == plain.model_dump(include=build)
            and other.personal.keys() == own.personal.keys()
            and differs(training, plain)
        ]
        return max(twins, key=lambda twin: self.found[twin].exposure.people, default=None)

    def _measured(self, own: Leaks, twin: str | None) -> dict[str, object]:
        theirs = self.found[twin].exposure.people if twin else None
        return {"twin": twin, "twin_people": theirs, "people": own.exposure.people}

    def _retraining(self, model: str, suffix: str, copies: Sections) -> tuple[Sections, str]:
        """A copy of each corpus and a twin on it, and who can train that: `here`, `either` or `you`."""
        config = self.results.config
        names = {source: _free(f"{source}-{suffix}", config.corpora) for source in copies}
        corpora = {
            "corpora": {names[s]: {"scrub": {"source": s, **how}} for s, how in copies.items()}
        }
        spec, twin = config.models[model], _free(f"{model}-{suffix}", config.models)
        while spec.unlearn:  # Its base has seen what is to be removed.
            spec = config.models[spec.unlearn.model]
        if spec.train and spec.train.corpus in names:
            training = _written(spec.train) | {"corpus": names[spec.train.corpus]}
            return corpora | self._in_place_of(model, twin, {"train": training}), "here"
        below = base_of(spec)
        base = next((n for n, m in config.models.items() if below and m.path == below[0]), None)
        if base and len(names) == 1:
            training = {"corpus": next(iter(names.values())), "base": base, "lora": {}}
            return corpora | self._in_place_of(model, twin, {"train": training}), "either"
        return corpora, "you"

    def _in_place_of(self, model: str, name: str, making: dict[str, Any]) -> Sections:
        """Add a model that gets the tasks, the tests and the limits of another."""
        config, gate = self.results.config, self.results.config.gate or Gate()
        tasks = config.models[model].tasks
        sections: Sections = {"models": {name: making | ({"tasks": tasks} if tasks else {})}}
        is_local = "filter" not in making

        def joined(models: list[str] | None) -> dict[str, list[str]]:
            is_due = models is not None and model in models and name not in models
            return {"models": [*(models or ()), name]} if is_due else {}

        for key, tests in (
            ("memorization", config.memorization),
            ("membership", config.membership),
        ):
            if is_local and tests and (more := joined(tests.models)):
                sections[key] = more
        limits = {
            key: more
            for key, limit in gate.limits.items()
            if (more := joined(limit.models))
            and (is_local or limit.traits.reads in ("answers", "recitation"))
        }
        changes = ({"limits": limits} if limits else {}) | self._required(model, name).get(
            "gate", {}
        )
        return sections | ({"gate": changes} if changes else {})

    def _required(self, model: str, name: str) -> Sections:
        """Let another model decide the gate in this one's place. Other required models stay."""
        gate = self.results.config.gate or Gate()
        required = gate.release or [model]
        if not gate.limits or model not in required:
            return {}
        names = dict.fromkeys(name if one == model else one for one in required)
        return {"gate": {"release": list(names)}}


def _step(code: StepCode, config: Sections, **figures: Any) -> NextStep:
    return NextStep(code=code, figures=figures, config=config)


def _written(training: Training) -> dict[str, Any]:
    return training.model_dump(mode="json", exclude_defaults=True)


def _free(name: str, taken: Collection[str]) -> str:
    numbered = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(free for free in numbered if free not in taken)
