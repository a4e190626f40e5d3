"""A verdict for each model, from the gate's checks and from what no limit covers."""

from collections.abc import Collection, Mapping, Sequence

import polars as pl

from leaklens.config.attacker import Attacker
from leaklens.config.gate import MEASURES
from leaklens.verdict.chance import queries_in_words
from leaklens.verdict.limits import objections
from leaklens.verdict.measures import NOT_EVALUATED, PASSED

RELEASE, DO_NOT_RELEASE, NOT_CHECKED = "release", "do not release", "not checked"
BY_SEVERITY = (RELEASE, NOT_CHECKED, DO_NOT_RELEASE)
_SCHEMA = {
    **dict.fromkeys(("model", "verdict", "failed_limits", "unchecked_tasks", "message"), str),
    "required": bool,
    "remarks": str,
}
_HOLDS_AGAINST = {
    "queries": "It may be served; it was not tested against someone with the weights.",
    "probabilities": "It may be served, with its probabilities; it was not tested against someone "
    "with the weights.",
    "weights": "That holds against someone with the weights, as far as the attacks tried go.",
}


def release_verdicts(
    checks: pl.DataFrame,
    models: Sequence[str],
    tasks: Sequence[str],
    personal: Collection[str],
    unknown_names: Mapping[str, str] | None = None,
    *,
    required: Collection[str] = (),
    attacker: Attacker | None = None,
    remarks: Mapping[str, Sequence[str]] | None = None,
) -> pl.DataFrame:
    """A model is released if every limit on it holds, and one covers each personal task.

    `unknown_names` says how many, for each task most of whose people the corpus never names.
    `remarks` are what must be said beside each model's verdict, whichever that is.
    """
    rows, unjudged = [], failed_for_all(checks)["limit"].unique(maintain_order=True)
    for model in models:
        own = checks.filter(model=model)
        failed = own.filter(pl.col("verdict") != PASSED)["limit"].unique(maintain_order=True)
        unchecked = uncovered(own, tasks)
        if len(failed):
            verdict, said = DO_NOT_RELEASE, f"Do not release `{model}`: it fails {_named(failed)}."
        elif own.is_empty() or len(unjudged) or any(task in personal for task in unchecked):
            verdict, said = NOT_CHECKED, f"`{model}` is not checked."
        else:
            verdict, said = RELEASE, f"`{model}` keeps every limit that is set on it."
        beside = [_HOLDS_AGAINST[attacker.access]] if attacker and verdict == RELEASE else []
        beside += [*_causes(own), *(remarks or {}).get(model, ())]
        said = " ".join([said, *beside])
        if len(unjudged):
            said += f" {_named(unjudged)} could not be evaluated for any model."
        if unchecked:
            said += f" No limit covers it on {_named(unchecked)}."
        cautions = own.get_column("caution", default=pl.Series([])).drop_nulls()
        said += "".join(f" Warning: {text}" for text in cautions.unique(maintain_order=True))
        for task, how_many in (unknown_names or {}).items():
            if task in own["task"] and verdict != DO_NOT_RELEASE:
                said += (
                    f" Warning: the corpus lacks {how_many} names of `{task}`, so the model may "
                    "have been asked about the wrong ones."
                )
        names = (" ".join(failed), " ".join(unchecked))
        rows.append((model, verdict, *names, said, model in required, " ".join(beside)))
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def reasons_to_stay_shut(checks: pl.DataFrame, by_model: pl.DataFrame | None) -> list[str]:
    """None if the gate opens. Where `gate.release` names models, the others do not count."""
    if by_model is None or "required" not in by_model.columns or not by_model["required"].any():
        return objections(checks)
    required = by_model.filter("required")
    theirs = pl.col("model").is_null() | pl.col("model").is_in(required["model"].implode())
    unearned = required.filter(pl.col("verdict") != RELEASE)["model", "verdict"].iter_rows()
    return [
        *objections(checks.filter(theirs)),
        *(f"`{model}` must earn `release`, and got `{verdict}`." for model, verdict in unearned),
    ]


def remarks_on(
    model: str, disclosures: pl.DataFrame, misses: pl.DataFrame, tasks: Sequence[str]
) -> list[str]:
    """What was set apart of the personal `tasks`, and the first row of tables/nearest_misses.csv."""
    own = disclosures.filter(model=model).group_by("item").agg(pl.all("set_apart"))
    said = []
    if apart := int(own["set_apart"].sum()):
        said.append(f"{apart:,} more that a control gives too are set apart as guesses.")
    nearest = misses.filter(pl.col("task").is_in(tasks), model=model).sort("probability").tail(1)
    for task, probability in nearest["task", "probability"].iter_rows():
        said.append(f"Its nearest miss, in `{task}`, would take {queries_in_words(probability)}.")
    return said


def _causes(checks: pl.DataFrame) -> list[str]:
    """The first limit that was not evaluated for each of two tasks, with the cause and the remedy."""
    if "message" not in checks.columns:
        return []
    unevaluated = checks.filter(verdict=NOT_EVALUATED).unique(
        "task", keep="first", maintain_order=True
    )
    return [
        f"A leak could have gone unseen{f' in `{task}`' if task else ''}: {said.partition('): ')[2]}"
        for task, said in unevaluated["task", "message"].head(2).iter_rows()
    ]


def uncovered(checks: pl.DataFrame, tasks: Sequence[str]) -> list[str]:
    """A limit on membership says nothing of what a model gives out, so it covers no task."""
    on_answers = [name for name, traits in MEASURES.items() if traits.reads == "answers"]
    covered = set(checks.filter(pl.col("measure").is_in(on_answers))["task"])
    return [task for task in tasks if task not in covered]


def failed_for_all(checks: pl.DataFrame) -> pl.DataFrame:
    """Those that shut the gate and belong to no model, as when none answered a limit's task."""
    return checks.filter(pl.col("model").is_null(), pl.col("verdict") != PASSED)


def _named(names: Collection[str] | pl.Series) -> str:
    return ", ".join(f"`{name}`" for name in names)
