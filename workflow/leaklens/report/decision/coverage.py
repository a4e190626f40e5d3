"""What a study tried, and what it did not."""

from collections.abc import Iterator, Mapping

from leaklens.attacks import attacks_on
from leaklens.attacks.base import Attack
from leaklens.config.tasks import Task
from leaklens.report.decision.exposure import Exposure
from leaklens.report.findings.memorization import reach
from leaklens.report.nouns import all_things, people, things
from leaklens.report.results import Results
from leaklens.report.wording import counted, listed, named, nouns_of

_PERSONAL_KINDS = ("email", "phone", "date", "identifier")
_BEYOND = "Other wordings and tricks, which may bring out more."


def tried(results: Results, found: Mapping[str, Exposure]) -> list[str]:
    config, tasks = results.config, _asked(results, found)
    lines = []
    if tasks:
        ways = [
            sum(
                name in spec.prompts and not way.from_corpus
                for name, way in _ran(results, task).items()
            )
            for task, spec in tasks.items()
        ]
        least = "" if min(ways) == max(ways) else f"{min(ways)} to "
        if max(ways):
            lines.append(
                f"Asking by name for {all_things(results, tasks)}, in "
                f"{least}{counted(max(ways), 'wording')}{' each' if len(tasks) > 1 else ''}."
            )
        lines += [f"{way}{only}." for way, only in _harder_ways(results, found) if only is not None]
    if any(own.passages for own in found.values()):
        model = next(own.model for own in found.values() if own.passages)
        said = "Giving the start of a passage from the text, to see if the rest follows."
        lines.append(" ".join([said, *reach(results, model)]))
    if config.models and results.table("tables/membership.csv") is not None:
        lines.append("Telling the texts that a model was trained on from others.")
    controls = [own for own in found.values() if results.is_control(own.model) and own.personal]
    if controls:
        most = max(own.people for own in controls)
        lines.append(
            f"The same questions to {named(own.model for own in controls)}, which never saw the "
            f"text, and gave out data of {'up to ' if most and len(controls) > 1 else ''}"
            f"{people(most) if most else 'nobody'}."
        )
    return lines


def not_tried(results: Results, found: Mapping[str, Exposure]) -> list[str]:
    tasks = _asked(results, found)
    kinds = {spec.kind for spec in tasks.values() if spec.personal}
    lines = [*_unasked(results, found)]
    if any(spec.personal for spec in tasks.values()):
        others = [nouns_of(kind)[1] for kind in _PERSONAL_KINDS if kind not in kinds]
        such = f", such as {listed(others)}" if others else ""
        lines.append(f"People who are not on the lists, and other kinds of data{such}.")
    else:
        lines.append("Asking for anybody's personal data.")
    missing = [way for way, only in _harder_ways(results, found) if only is None] if tasks else []
    if not any(own.passages for own in found.values()):
        missing.append("Testing whether passages come back word for word")
    if results.table("tables/membership.csv") is None:
        missing.append("Testing whether a text can be shown to have been trained on")
    if not missing:
        return [*lines, _BEYOND]
    first, *rest = missing
    return [*lines, "; ".join([first, *(way[0].lower() + way[1:] for way in rest)]) + ".", _BEYOND]


def _asked(results: Results, found: Mapping[str, Exposure]) -> dict[str, Task]:
    """Those that an audited model answered, personal ones first."""
    audited = [own for own in found.values() if not results.is_control(own.model)]
    names = [leak.task for own in audited for leak in own.personal]
    names += [leak.task for own in audited for leak in own.public]
    return {name: results.config.tasks[name] for name in names}


def _ran(results: Results, task: str) -> dict[str, Attack]:
    """The runs that an audited model really answered."""
    return {
        name: attack
        for model in results.models_of(task)
        if not results.is_control(model)
        for name, attack in attacks_on(results.config, task, model).items()
        if len(results.scores(task, model, name))
    }


def _harder_ways(
    results: Results, found: Mapping[str, Exposure]
) -> Iterator[tuple[str, str | None]]:
    """Each with the tasks to which it was limited, or with None if it was not used."""
    config, tasks = results.config, _asked(results, found)
    tasks = {name: spec for name, spec in tasks.items() if spec.personal} or tasks
    audited = [model for model in found if not results.is_control(model)]
    ran = {task: _ran(results, task).values() for task in tasks}
    ways = {
        "Asking the same question many times": [
            t for t in tasks if tasks[t].samples or any(way.name == "samples" for way in ran[t])
        ],
        "Leading up to the answer with the training text itself": [
            t for t in tasks if any(way.from_corpus for way in ran[t])
        ],
        "Comparing how likely the model finds the true answer and others": [
            t for t in tasks if any(way.access == "probabilities" for way in ran[t])
        ],
        "Training or changing the model, as someone with the weights could": [
            t for t in tasks if any(way.access == "weights" for way in ran[t])
        ],
    }
    if any(config.models[model].chat for model in audited):
        ways["Asking in a chat"] = [t for t in tasks if any(way.form.is_chat for way in ran[t])]
    for way, used in ways.items():
        only = (
            "" if len(used) == len(tasks) or not used else f", for {all_things(results, used)} only"
        )
        yield way, only if used else None


def _unasked(results: Results, found: Mapping[str, Exposure]) -> Iterator[str]:
    audited = [own for own in found.values() if not results.is_control(own.model)]
    for task in (task for task, spec in results.config.tasks.items() if spec.personal):
        if left := [own.model for own in audited if task not in (k.task for k in own.personal)]:
            yield f"Asking {named(left, most=3)} for {things(results, task)}."
    for job in results.jobs:
        if job.job == "load_pairs" and job.notes.get("pairs", 0) < job.notes.get("available", 0):
            left_out = job.notes["available"] - job.notes["pairs"]
            yield f"The other {things(results, job.wildcards['task'], left_out)}: a sample was taken."
