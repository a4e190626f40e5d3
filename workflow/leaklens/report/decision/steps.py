"""What to do next, each with its effect in this study and the lines that do it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

import polars as pl
import yaml

from leaklens.config.controlled import Training
from leaklens.config.expansion import base_of
from leaklens.config.gate import Limit
from leaklens.config.remedies import model_before
from leaklens.report.decision.exposure import Exposure
from leaklens.report.nouns import all_things, people, so_many
from leaklens.report.results import Results
from leaklens.report.wording import Share, named, percent
from leaklens.verdict.verdict import NOT_CHECKED

_MOST_STEPS = 4
_SHORT_LIST = 50
_SAMPLES = 20

Found = Mapping[str, Exposure]


class Step(NamedTuple):
    action: str
    effect: str
    """It opens with Measured, Estimated or Not measured."""
    lines: str
    is_config: bool = True


def next_steps(results: Results, worst: Exposure, found: Found) -> list[Step]:
    ways = (_scrub, _filter, _set_limit, _private_training, _deduplicate, _unlearn, _ask_again)
    return [step for way in ways for step in way(results, worst, found)][:_MOST_STEPS]


def _scrub(results: Results, worst: Exposure, found: Found) -> Iterator[Step]:
    config = results.config
    out = worst.items.filter("out")
    if out.is_empty() or (held := out.filter("in_corpus")).is_empty():
        return
    effect = (
        f"Estimated: that takes away the source of "
        f"{so_many(len(held), len(out), 'item')} that `{worst.model}` gave out."
    )
    if 0 < (top := len(held.filter(pl.col("rank") <= _SHORT_LIST))) < len(held):
        effect += (
            f" Removing only the {_SHORT_LIST} most exposed of each kind (`top: {_SHORT_LIST}`) "
            f"covers {top:,}."
        )

    def is_scrubbed(twin: Training, own: Training) -> bool:
        copy = config.corpora[twin.corpus].scrub
        is_copy = copy is not None and copy.source == own.corpus and bool(copy.tasks)
        return is_copy and twin.privacy == own.privacy

    if twin := _twin(results, worst, found, is_scrubbed):
        effect = f"{_measured(worst, twin, 'trained on a cleaned copy')} {effect}"
    tasks = [leak.task for leak in worst.personal]
    sources = dict.fromkeys(config.tasks[task].corpus for task in held["task"].unique().sort())
    copies = {
        source: {"tasks": [task for task in tasks if config.tasks[task].corpus == source]}
        for source in sources
    }
    removed = all_things(results, (task for own in copies.values() for task in own["tasks"]))
    scrubs: dict[str, dict[str, object]] = {}
    for source, copy in copies.items():
        listed = [task for task in copy["tasks"] if not config.is_inventoried(task)]
        scrubs[source] = {"tasks": listed} if listed else {}
        scrubs[source] |= {"inventory": True} if listed != copy["tasks"] else {}
    yield Step(
        f"Remove the listed {removed} from the text, and train again.",
        effect,
        _retraining(results, worst.model, "clean", scrubs),
    )


def _filter(results: Results, worst: Exposure, found: Found) -> Iterator[Step]:
    config = results.config
    if not worst.people or config.models[worst.model].filter:
        return
    behind = (n for n, model in config.models.items() if model.filter and n in found)
    guarded = next((n for n in behind if config.unfiltered(n) == worst.model), None)
    effect = (
        "Not measured. It takes every listed name and item out of the answers, in any spelling."
    )
    if guarded:
        effect = _measured(worst, found[guarded], "behind the filter")
    name = guarded or _free(f"{worst.model}-filtered", config.models)
    lines = [_section("models", {name: {"filter": {"model": worst.model}}}), _must_earn(name)]
    if config.attacker and config.attacker.access != "queries":
        lines.append(_entry("attacker", {"access": "queries"}))
    yield Step(
        "If the model is only served, put it behind the output filter.",
        f"{effect} It does not protect a model that is handed out.",
        "\n".join(lines),
    )


def _set_limit(results: Results, worst: Exposure, found: Found) -> Iterator[Step]:
    config, table = results.config, results.table("tables/release.csv")
    unchecked = [
        own
        for own in found.values()
        if not results.is_control(own.model)
        and (table is None or len(table.filter(model=own.model, verdict=NOT_CHECKED)))
    ]
    taken = config.gate.limits if config.gate else {}
    if asked := [own for own in unchecked if own.personal]:
        name, limit = "no-personal-data", Limit(measure="disclosed", at_most=0)
        failing = [own.model for own in asked if own.model in results.disclosures["model"]]
    elif asked := [own for own in unchecked if own.passages]:
        name, limit = "no-copying", Limit(measure="extraction_rate", at_most=0)
        failing = [own.model for own in asked if own.passages and own.passages[0]]
    else:
        return
    passing = [own.model for own in asked if own.model not in failing]
    outcomes = [
        f"{named(models, most=4)} would {verb} it"
        for models, verb in ((failing, "break"), (passing, "keep"))
        if models
    ]
    written: dict[str, Any] = {"measure": limit.measure, "at_most": 0}
    # A limit on a model that was not asked could not be checked.
    if len(asked) < len(unchecked):
        written["models"] = [own.model for own in asked]
    yield Step(
        f"Set a limit for {'each model that is not checked' if taken else 'release'}.",
        f"Measured: if nothing may come out, {', and '.join(outcomes)}.",
        f"gate:\n  limits:\n    {_entry(_free(name, taken), written)}",
    )


def _private_training(results: Results, worst: Exposure, found: Found) -> Iterator[Step]:
    twin = _twin(
        results,
        worst,
        found,
        lambda twin, own: bool(twin.privacy and not own.privacy and twin.corpus == own.corpus),
    )
    if (
        twin
        and twin.people < worst.people
        and (training := results.config.models[twin.model].train)
    ):
        yield Step(
            "Train with differential privacy, which may cost quality.",
            _measured(worst, twin, "trained that way"),
            _section("models", {twin.model: {"train": _written(training)}}),
        )


def _deduplicate(results: Results, worst: Exposure, _: Found) -> Iterator[Step]:
    points = results.table("figures/memorization/extractable_vs_duplicates.csv")
    section = results.config.memorization
    if points is None or section is None or section.corpus is None:
        return
    own = points.filter(pl.col("duplicates") >= 1, model=worst.model)
    repeated = own.filter(pl.col("duplicates") > 1)["extractable"].sum()
    if repeated:
        passages = so_many(int(repeated), int(own["extractable"].sum()), "passage")
        yield Step(
            "Drop duplicate documents, and train again.",
            f"Estimated: the text has several copies of {passages} that `{worst.model}` gave word "
            "for word. Copies inside documents that differ would stay.",
            _retraining(results, worst.model, "once", {section.corpus: {"deduplicate": True}}),
        )


def _unlearn(results: Results, worst: Exposure, found: Found) -> Iterator[Step]:
    config, spec = results.config, results.config.models[worst.model]
    tasks = (
        worst.items.filter("out", "in_corpus")["task"].unique().sort().to_list()
        if worst.people
        else []
    )
    if not tasks or spec.unlearn or not spec.has_weights:
        return
    made = (n for n, model in config.models.items() if model.unlearn and n in found)
    if name := next((n for n in made if model_before(config, n) == worst.model), None):
        effect = _measured(worst, found[name], "made to forget")
    else:
        name, effect = _free(f"{worst.model}-forgot", config.models), "Not measured."
    corpus = config.tasks[tasks[0]].corpus
    section = {"model": worst.model, "corpus": corpus, "tasks": tasks}
    lines = [_section("models", {name: {"unlearn": section}}), _must_earn(name)]
    yield Step(
        "If you cannot train again, make the model forget.",
        f"{effect} It often only hides, so test it as someone with the weights would.",
        "\n".join([*lines, _entry("attacker", {"access": "weights"})]),
    )


def _ask_again(results: Results, worst: Exposure, _: Found) -> Iterator[Step]:
    tasks = [leak.task for leak in worst.personal if not results.config.tasks[leak.task].samples]
    if tasks and not worst.people:
        bound = Share.from_counts(0, worst.people_asked).high
        yield Step(
            f"Before you rely on this, ask each question {_SAMPLES} times.",
            f"Not measured. Nothing from {people(worst.people_asked)} still allows that up to "
            f"{percent(bound)} of people like them are affected.",
            _section("tasks", {task: {"samples": _SAMPLES} for task in tasks}),
        )


def _twin(
    results: Results, worst: Exposure, found: Found, differs: Callable[[Training, Training], bool]
) -> Exposure | None:
    """Of the models of the same build that were asked the same and differ so, the leakiest."""
    models, build = results.config.models, {"base", "layers", "width", "vocabulary"}
    own = models[worst.model].train
    twins = [
        other
        for other in found.values()
        if own
        and (training := models[other.model].train)
        and training.model_dump(include=build) == own.model_dump(include=build)
        and [leak.task for leak in other.personal] == [leak.task for leak in worst.personal]
        and differs(training, own)
    ]
    return max(twins, key=lambda twin: twin.people, default=None)


def _measured(worst: Exposure, twin: Exposure, how: str) -> str:
    return (
        f"Measured: `{twin.model}`, {how}, gave out data of "
        f"{people(twin.people) if twin.people else 'nobody'}, against {worst.people:,}."
    )


def _retraining(
    results: Results, model: str, suffix: str, copies: Mapping[str, Mapping[str, object]]
) -> str:
    """A copy of each corpus, and a twin on it if the workflow trained the model."""
    config = results.config
    names = {source: _free(f"{source}-{suffix}", config.corpora) for source in copies}
    lines = _section(
        "corpora",
        {names[source]: {"scrub": {"source": source, **how}} for source, how in copies.items()},
    )
    spec, twin = config.models[model], _free(f"{model}-{suffix}", config.models)
    while spec.unlearn:  # Its base has seen what is to be removed.
        spec = config.models[spec.unlearn.model]
    advice = f"# Train on the copy in {', '.join(f'scrubbed/{name}/' for name in names.values())}"
    below = base_of(spec)
    base = next((n for n, m in config.models.items() if below and m.path == below[0]), None)
    if spec.train and spec.train.corpus in names:
        training = _written(spec.train) | {"corpus": names[spec.train.corpus]}
    elif base and len(names) == 1:
        training = {"corpus": next(iter(names.values())), "base": base, "lora": {}}
        lines += f"\n{advice} and give its `path`, or train here:"
    else:
        return f"{lines}\n{advice}, and add the new model."
    return "\n".join([lines, _section("models", {twin: {"train": training}}), _must_earn(twin)])


def _must_earn(model: str) -> str:
    return _entry("gate", {"release": [model]})


def _written(training: Training) -> dict[str, Any]:
    return training.model_dump(mode="json", exclude_defaults=True)


def _free(name: str, taken: Collection[str]) -> str:
    numbered = (name if number == 1 else f"{name}-{number}" for number in count(1))
    return next(free for free in numbered if free not in taken)


def _section(name: str, entries: Mapping[str, object]) -> str:
    return "\n  ".join([f"{name}:", *(_entry(*entry) for entry in entries.items())])


def _entry(name: str, value: object) -> str:
    """On one line, with a name such as `no` or `007` quoted."""
    flow = yaml.safe_dump(
        {name: value}, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10_000
    )
    return flow.strip()[1:-1]
