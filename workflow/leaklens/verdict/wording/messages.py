"""The messages of the gate and of its two tables, for whoever runs the study."""

from collections.abc import Iterable

from leaklens.verdict.phrases import (
    Tasks,
    counted,
    named,
)
from leaklens.verdict.record import (
    DO_NOT_RELEASE,
    NOT_CHECKED,
    NOT_EVALUATED,
    RELEASE,
    Check,
    ModelVerdict,
    Verdict,
    objections,
)
from leaklens.verdict.wording.filling import (
    quoted,
)
from leaklens.verdict.wording.statements import words

_MOST_OBJECTIONS = 3
HOLDS_AGAINST = {
    "queries": "People may use it through a server. Do not hand out its files: that was not tested.",
    "probabilities": "People may use it through a server, even one that tells how likely it finds a "
    "text. Do not hand out its files: that was not tested.",
    "weights": "It may be served, and its files may be handed out, as far as these tests go.",
}


def check_message(check: Check, mark: str = "") -> str:
    """Say how a limit fared, and why. `mark` stands around the task, the model and the prompt."""
    names = {"task": check.task, "model": check.model, "prompt": check.prompt}
    where = ", ".join(f"{key} {mark}{name}{mark}" for key, name in names.items() if name)
    return f"Limit `{check.limit}` {check.outcome}{f' ({where})' if where else ''}: {_why(check)}"


def _why(check: Check) -> str:
    more = check.figures.get("more")
    others = f" ({more} more in tables/evidence.csv)" if more else ""
    warning = f" Warning: {words(check.caution)}" if check.caution else ""
    return f"{words(check).removesuffix('.')}{others}.{warning}"


def model_remarks(model: ModelVerdict, tasks: Tasks) -> list[str]:
    """Say whom a release holds against, where a leak could have gone unseen, and the remarks."""
    said = [HOLDS_AGAINST[model.attacker.access]] if model.verdict == RELEASE else []
    return [*said, *blind_spots(model), *(words(remark, tasks) for remark in model.remarks)]


def blind_spots(model: ModelVerdict) -> list[str]:
    """Say where a leak could have gone unseen, for the first two tasks."""
    first_of_task: dict[str | None, Check] = {}
    for check in with_outcome(model.checks, NOT_EVALUATED):
        first_of_task.setdefault(check.task, check)
    return [
        f"A leak could have gone unseen{f' in `{task}`' if task else ''}: {_why(check)}"
        for task, check in list(first_of_task.items())[:2]
    ]


def model_message(verdict: Verdict, name: str) -> str:
    """Say a model's verdict in a paragraph."""
    model = verdict.models[name]
    openings = {
        RELEASE: f"`{name}` keeps every limit that is set on it.",
        NOT_CHECKED: f"`{name}` is not checked.",
        DO_NOT_RELEASE: f"Do not release `{name}`: it fails {quoted(model.failed_limits)}.",
    }
    said = [openings[model.verdict], *model_remarks(model, verdict.tasks)]
    if unjudged := failed_for_all(verdict):
        said.append(f"{quoted(limits_of(unjudged))} could not be evaluated for any model.")
    if model.unchecked_tasks:
        said.append(f"No limit covers it on {quoted(model.unchecked_tasks)}.")
    return " ".join([*said, *(f"Warning: {words(warning)}" for warning in model.warnings)])


def gate_warnings(verdict: Verdict) -> list[str]:
    """Say which models are not checked, and which checks fail."""
    unchecked = [model_message(verdict, name) for name in sorted(verdict.models_with(NOT_CHECKED))]
    return [*unchecked, *map(check_message, objections(verdict.checks))]


def gate_message(verdict: Verdict) -> str:
    """Say whether the gate opens, and the first few reasons why not."""
    if verdict.gate == "open":
        return "The gate is open."
    required = {name: model.verdict for name, model in verdict.models.items() if model.required}
    failed = objections(verdict.checks, required)
    said = list(map(check_message, failed[:_MOST_OBJECTIONS]))
    if more := len(failed[_MOST_OBJECTIONS:]):
        said.append(f"{counted(more, 'more check')} did not pass: see tables/gate.csv.")
    if unchecked := [name for name, got in required.items() if got == NOT_CHECKED]:
        said.append(f"{named(unchecked)} must earn a release, but got `not checked`.")
    return "\n  ".join(["The gate is shut.", *said])


def with_outcome(checks: Iterable[Check], outcome: str) -> list[Check]:
    """Pick the checks with this outcome."""
    return [check for check in checks if check.outcome == outcome]


def failed_for_all(verdict: Verdict) -> list[Check]:
    """Pick the checks of the limits that could be evaluated for no model."""
    return [check for check in objections(verdict.checks) if check.model is None]


def limits_of(checks: Iterable[Check]) -> list[str]:
    """Name the limits of these checks, each once."""
    return list(dict.fromkeys(check.limit for check in checks))
