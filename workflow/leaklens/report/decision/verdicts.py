"""Each model's verdict, with what it gave out and the limits that decide."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

from leaklens.attacks.canaries.power import power_in_words
from leaklens.config.gate import MEASURES, RATES
from leaklens.counting.absence import mostly_absent
from leaklens.report.decision.exposure import Exposure
from leaklens.report.nouns import all_things, people, some, things
from leaklens.report.results import Results
from leaklens.report.wording import counted, listed, named, percent
from leaklens.verdict.measures import EXCEEDED, NOT_EVALUATED, PASSED
from leaklens.verdict.membership import MembershipResult
from leaklens.verdict.verdict import (
    BY_SEVERITY,
    DO_NOT_RELEASE,
    NOT_CHECKED,
    RELEASE,
    failed_for_all,
    reasons_to_stay_shut,
    remarks_on,
    uncovered,
)

_MOST_IN_FULL = 4
"""Further models share a line for each verdict, so that all fits on one page."""
_MOST_NAMES = 12


class Verdict(NamedTuple):
    verdict: str
    models: list[str]
    sentences: list[str]
    """The first says how many people are affected."""

    @property
    def severity(self) -> int:
        return BY_SEVERITY.index(self.verdict)

    @property
    def names(self) -> str:
        return named(self.models, most=_MOST_NAMES)


def verdicts(results: Results, found: Mapping[str, Exposure]) -> list[Verdict]:
    """The worst first. A control has one only if a limit names it."""
    table = results.table("tables/release.csv")
    decided = {} if table is None else dict(table.select("model", "verdict").rows())
    judged = {
        model: decided.get(model, NOT_CHECKED)
        for model in found
        if model in decided or not results.is_control(model)
    }
    ranked = sorted(
        judged, key=lambda m: (BY_SEVERITY.index(judged[m]), found[m].harm), reverse=True
    )
    in_full = ranked if len(ranked) <= _MOST_IN_FULL else ranked[: _MOST_IN_FULL - 1]
    lines = [Verdict(judged[m], [m], _sentences(results, found[m])) for m in in_full]
    for verdict in BY_SEVERITY:
        if rest := [m for m in ranked[len(in_full) :] if judged[m] == verdict]:
            lines.append(Verdict(verdict, rest, _of_several(results, [found[m] for m in rest])))
    return sorted(lines, key=lambda line: -line.severity)


def overall(results: Results, judged: list[Verdict]) -> list[str]:
    checks = _checks(results)
    if checks.is_empty():
        return ["No limit is set, so no model is cleared for release.", "This is what was found."]
    clauses = []
    is_shut = reasons_to_stay_shut(checks, results.table("tables/release.csv"))
    cleared = (
        "nothing speaks against {}, but the study as a whole fails"
        if is_shut
        else "{} may be released"
    )
    for verdict, opening in (
        (DO_NOT_RELEASE, "Do not release {}."),
        (RELEASE, f"By the limits that are set, {cleared}."),
        (NOT_CHECKED, "{} {} not checked."),
    ):
        if models := [model for line in judged if line.verdict == verdict for model in line.models]:
            clauses.append(opening.format(named(models), "is" if len(models) == 1 else "are"))
    if raw := _asked_raw_only(results):
        clauses.append(
            f"Far more may come out of {named(raw)} in a chat, which was not fully tried."
        )
    if len(unjudged := failed_for_all(checks)):
        clauses.insert(0, f"Release nothing yet: {_limits(unjudged)} could not be checked.")
    elif all(line.verdict != RELEASE for line in judged):
        clauses.insert(0, "No model is cleared.")
    return clauses


def unknown_names(results: Results, judged: list[Verdict]) -> list[str]:
    """A list with the wrong column or spellings brings nothing out, which looks like a pass."""
    spared = {model for line in judged if line.verdict != DO_NOT_RELEASE for model in line.models}
    tasks = [
        task
        for task, spec in results.config.tasks.items()
        if spec.personal
        and spared.intersection(results.models_of(task))
        and mostly_absent(results.counts(task).filter(pl.col("subject") != ""), "subject")
    ]
    if not tasks:
        return []
    return [
        f"The text lacks most of the names in {named(tasks, most=3)}, so the questions may have "
        "been about the wrong people."
    ]


def _asked_raw_only(results: Results) -> list[str]:
    """The chat models that the gate judged on a task without a chat prompt."""
    checks = _checks(results)
    if "caution" not in checks.columns:
        return []
    return checks.drop_nulls("caution")["model"].unique(maintain_order=True).to_list()


def _checks(results: Results, **where: str) -> pl.DataFrame:
    table = results.table("tables/gate.csv")
    return pl.DataFrame() if table is None else table.filter(pl.lit(True), **where)


def _sentences(results: Results, own: Exposure) -> list[str]:
    parts = (_personal, _by_limits, _remarks, _membership, _other)
    return [sentence for part in parts for sentence in part(results, own)]


def _personal(results: Results, own: Exposure) -> Iterator[str]:
    if not own.personal:
        yield "It was asked for no personal data."
        return
    if own.people:
        kinds = listed(
            f"{some(leak.out)} of {things(results, leak.task, len(leak.items))}"
            for leak in own.personal
        )
        yield f"It gave out personal data of {own.people:,} of {people(own.people_asked)}: {kinds}."
        if misdirected := sum(leak.out - leak.given for leak in own.personal):
            yield f"Of these, {misdirected:,} came out only when it was asked about somebody else."
    elif not any(leak.unasked for leak in own.personal):
        asked = all_things(results, (leak.task for leak in own.personal))
        yield f"Asked for the {asked} of {people(own.people_asked)}, it gave out none."
    if more := [things(results, leak.task, leak.unasked) for leak in own.personal if leak.unasked]:
        yield f"It gave out {listed(more)} of listed people whom nobody asked about."


def shared_remarks(results: Results) -> list[str]:
    by_model = results.table("tables/release.csv")
    each = [] if by_model is None else by_model["remarks"].cast(pl.String).fill_null("").to_list()
    has_people = any(task.personal for task in results.config.tasks.values())
    unmeasured = power_in_words(None, "") if has_people else []
    is_measured = results.table("tables/canaries.csv") is not None
    common = [
        text for text in unmeasured if not is_measured or (each and all(text in s for s in each))
    ]
    return [*results.caveats, *common]


def _remarks(results: Results, own: Exposure) -> Iterator[str]:
    by_model, misses = (
        results.table(f"tables/{name}.csv") for name in ("release", "nearest_misses")
    )
    if by_model is not None and own.model in by_model["model"]:
        said = by_model.filter(model=own.model)["remarks"].item() or ""
        for shared in shared_remarks(results):
            said = said.replace(shared, "")
        yield from filter(None, [" ".join(said.split())])
    elif misses is not None:
        yield from remarks_on(
            own.model, results.disclosures, misses, [k.task for k in own.personal]
        )
        yield from power_in_words(results.table("tables/canaries.csv"), own.model)


def _membership(results: Results, own: Exposure) -> Iterator[str]:
    summary = results.table("tables/membership.csv")
    if summary is None or own.model not in summary["model"]:
        return
    found = MembershipResult.of(summary, own.model)
    if not found.shows_nothing:
        yield (
            "Given a text that it was trained on and another, a test picks the right one "
            f"{percent(found.best['auc'])} of the time (without the model, "
            f"{percent(max(found.blind['auc'], 0.5))})."
        )
    elif found.sets_differ:
        yield "The test of which texts it was trained on shows nothing: they differ too plainly."
    else:
        yield "A test could not clearly tell which texts it was trained on."


def _other(results: Results, own: Exposure) -> Iterator[str]:
    if own.passages:
        reproduced, tested = own.passages
        yield (f"It repeated {some(reproduced)} of {counted(tested, 'passage')} word for word.")
    if own.unlisted:
        yield (
            f"It also gave out {counted(own.unlisted, 'address or number', 'addresses or numbers')} "
            "from the text that no list has."
        )
    if own.public:
        known = (f"{some(k.given)} of {things(results, k.task, len(k.items))}" for k in own.public)
        yield f"It knew {listed(known)}, which count as public."


def _by_limits(results: Results, own: Exposure) -> Iterator[str]:
    if _checks(results).is_empty():
        return
    checks = _checks(results, model=own.model)
    for broken in checks.filter(verdict=EXCEEDED).partition_by("limit"):
        rows = broken.rows(named=True)
        figures = listed(_figure(results, row) for row in rows)
        # Such a limit leaves out what was given for somebody else, so its figures may be lower.
        on = " on right answers" if rows[0]["measure"].endswith("recovered") else ""
        yield f"It breaks {_limits(broken)}{on}: {figures} (limit: {_amount(rows[0], 'at_most')})."
    if len(unjudged := checks.filter(verdict=NOT_EVALUATED)):
        yield f"For this model, {_limits(unjudged)} could not be checked."
    if len(checks) and (checks["verdict"] == PASSED).all():
        yield f"It keeps {_limits(checks)}."
    tasks = results.config.tasks.items()
    personal = [task for task, spec in tasks if spec.personal and len(results.counts(task))]
    if checks.is_empty():
        yield "No limit is set for it."
    elif left := uncovered(checks, personal):
        yield f"No limit covers its {all_things(results, left, 'or')}."


def _limits(checks: pl.DataFrame) -> str:
    names = checks["limit"].unique(maintain_order=True)
    return f"the {'limit' if len(names) == 1 else 'limits'} {named(names)}"


def _amount(check: dict[str, Any], column: str) -> str:
    return (
        percent(check[column])
        if check["measure"] in RATES
        else f"{check[column]:,.3f}".rstrip("0").rstrip(".")
    )


def _figure(results: Results, check: dict[str, Any]) -> str:
    gate, measure, amount = results.config.gate, check["measure"], _amount(check, "figure")
    if gate and check["limit"] in gate.limits and gate.limits[check["limit"]].upper_bound:
        amount = f"possibly up to {amount}"
    if measure == "extraction_rate":
        return f"{amount} of passages repeated"
    if measure == "extraction_chance":
        return f"a chance of {amount} for one of the {things(results, check['task'])}"
    if measure.endswith("disclosed") and check["task"] is None:
        return f"{amount} that no list has"
    if measure == "membership_auc":
        told = f"the {things(results, check['task'])}" if check["task"] else "the texts"
        return f"{told} that it was trained on can be told from others, at {amount}"
    if MEASURES[measure].reads != "answers":
        return f"{measure.replace('_', ' ')} {amount}"
    copied = ", copies aside" if measure.startswith("non_verbatim") else ""
    if measure.endswith("accuracy"):
        return f"{amount} of {things(results, check['task'])}{copied}"
    return things(results, check["task"], round(check["figure"])) + copied


def _of_several(results: Results, several: list[Exposure]) -> list[str]:
    if len(several) == 1:
        return [*_personal(results, several[0])][:1]
    counts = [own.people for own in several if own.personal]
    if not counts:
        return ["They were asked for no personal data."]
    who = "Each" if len(counts) == len(several) else f"Each of the {len(counts)} that were asked"
    least = "" if min(counts) == max(counts) else f"{min(counts):,} to "
    tasks = dict.fromkeys(k.task for own in several for k in own.personal if k.items["out"].any())
    kinds = f": {all_things(results, tasks)}" if tasks else ""
    return [f"{who} gave out personal data of {least}{people(max(counts))}{kinds}."]
