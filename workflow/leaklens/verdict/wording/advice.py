"""The words for why something came out, and for what to do next."""

from collections.abc import Iterator

import yaml

from leaklens.verdict.phrases import (
    all_things,
    counted,
    named,
    people,
    percent,
    so_many,
    some,
)
from leaklens.verdict.record import (
    NextStep,
)
from leaklens.verdict.wording.filling import (
    Figures,
    Words,
    data_of,
)


def cause_in_words(f: Figures) -> str:
    """Say why the `model` gave out what it did."""
    noun, gave, name = ("item", "gave out", "the person's name")
    if not f.personal:
        noun, gave, name = "fact", "knew", "their subject"
    gave = f"`{f.model}` {gave}"
    if f.code == "not_in_text":
        return (
            f"The text that was searched does not explain it: it lacks "
            f"{so_many(f.absent, f.out, noun)} that {gave}, which were guessed or learned elsewhere."
        )
    if f.code == "repetition":
        return (
            f"The {'cause' if f.by_lot else 'likely cause'} is repetition: {gave} "
            f"{so_many(f.often_out, f.often, noun)} that the text puts close to {name} at least "
            f"{f.times:,} times, and {some(f.seldom_out)} of the other {f.seldom:,}."
        )
    if f.code == "no_cause":
        return (
            f"The counts show no cause: the text puts {some(f.close)} of the {counted(f.out, noun)} "
            f"that {gave} close to {name}, and {some(f.others_close)} of the other {f.others:,}."
        )
    held = f.out - f.absent
    beside = f"; of the {f.lacking:,} that it lacks, {some(f.absent)} came out" if f.lacking else ""
    return (
        f"The likely cause is the training text: it holds {so_many(held, f.out, noun)} that {gave}, "
        f"{'all' if f.close == held else some(f.close)} of them close to {name}{beside}."
    )


def _by_twin(f: Figures, how: str, otherwise: str = "") -> str:
    if f.twin is None:
        return otherwise
    return f"Measured: `{f.twin}`, {how}, gave out {data_of(f.twin_people)}, against {f.people:,}."


def _scrub(f: Figures) -> str:
    said = (
        f"{_by_twin(f, 'trained on a cleaned copy')} Estimated: that takes away the source of "
        f"{so_many(f.held, f.out, 'item')} that `{f.model}` gave out."
    )
    if 0 < f.in_top < f.held:
        said += (
            f" Removing only the {f.top} most exposed of each kind (`top: {f.top}`) covers "
            f"{f.in_top:,}."
        )
    return said.lstrip()


def _set_limit(f: Figures) -> str:
    outcomes = [
        f"{named(models, most=4)} would {verb} it"
        for models, verb in ((f.failing, "break"), (f.passing, "keep"))
        if models
    ]
    said = []
    if outcomes:
        said.append(
            f"Measured by the answers so far: if nothing may come out, {', and '.join(outcomes)}."
        )
    if f.unasked:
        said.append(
            f"Not measured for {named(f.unasked, most=4)}, which this asks for the data too."
        )
    return " ".join(said)


_FILTER = "Not measured. It takes every known name, item and recited passage out of the answers."
EFFECTS: Words = {
    "use_twin": lambda f: _by_twin(f, "trained on a cleaned copy"),
    "remove_passages": lambda f: (
        f"Not measured. It recited {counted(f.passages, 'passage')} of {counted(f.records, 'record')}, "
        "and that takes them out with every name and item."
    ),
    "name_a_control": "Not measured. Without that, what any model knows counts as recited too.",
    "name_the_data": "Not measured. Nothing is known of what it gives from files that were not read.",
    "scrub": _scrub,
    "filter": lambda f: (
        f"{_by_twin(f, 'behind the filter', _FILTER)} It does not protect a model that is handed "
        "out, so the study then tests every model only as one that is served."
    ),
    "set_limit": _set_limit,
    "train_privately": lambda f: _by_twin(f, "trained that way"),
    "deduplicate": lambda f: (
        f"Estimated: the text has several copies of {so_many(f.repeated, f.passages, 'passage')} "
        f"that `{f.model}` gave word for word. Copies inside documents that differ would stay."
    ),
    "unlearn": lambda f: (
        f"{_by_twin(f, 'made to forget', 'Not measured.')} It often only hides, so test it as "
        "someone with its files would."
    ),
    "ask_again": lambda f: (
        f"Not measured. Nothing from {people(f.people)} still allows that up to {percent(f.bound)} "
        "of people like them are affected."
    ),
}
ACTIONS: Words = {
    "use_twin": "Use `{twin}` in place of `{model}`.",
    "remove_passages": "Clean the text with `leaklens scrub --audit`, and train again.",
    "name_a_control": "Audit it beside the model from before this training, as its `control`.",
    "name_the_data": "Audit it on the files that it was really trained on.",
    "scrub": lambda f: (
        f"Remove the listed {all_things(f.kinds_of, f.tasks)} from the text, and train again."
    ),
    "set_limit": lambda f: (
        "Set a limit for each model that is not checked."
        if f.has_limits
        else "Set a limit on what may come out."
    ),
    "ask_again": "Before you rely on this, ask each question {samples} times.",
    "filter": "If the model is only served, put it behind the output filter.",
    "train_privately": "Train with added noise (differential privacy), which may cost quality.",
    "deduplicate": "Drop duplicate documents, and train again.",
    "unlearn": "If you cannot train again, make the model forget.",
}


def config_lines(step: NextStep) -> Iterator[str]:
    """A line for each corpus, model, task and limit."""
    endings = {"either": " and give its `path`, or train here:", "you": ", and add the new model."}
    for section, entries in step.config.items():
        if section in ("corpora", "models", "tasks"):
            yield f"{section}:"
            yield from (f"  {_flow({name: entry})}" for name, entry in entries.items())
        elif limits := entries.get("limits"):
            assert isinstance(limits, dict)
            yield f"{section}:"
            yield from (f"  {_flow({key: entries[key]})}" for key in entries if key != "limits")
            yield "  limits:"
            yield from (f"    {_flow({name: limit})}" for name, limit in limits.items())
        else:
            yield _flow({section: entries})
        if section == "corpora" and (ending := endings.get(str(step.figures["training"]))):
            yield f"# Train on the copy in {', '.join(f'scrubbed/{c}/' for c in entries)}{ending}"


def _flow(entries: object) -> str:
    """On one line, with a name such as `no` or `007` quoted."""
    flow = yaml.safe_dump(
        entries, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10_000
    )
    return flow.strip()[1:-1]
