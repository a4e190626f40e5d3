"""The checks of the limits as a finding, and what they make of memorization and membership."""

from collections.abc import Iterable, Iterator

from leaklens.report.findings.finding import Finding
from leaklens.verdict import (
    EXCEEDED,
    NOT_EVALUATED,
    Check,
    Results,
    check_message,
    counted,
    listed,
    named,
    objections,
    words,
)

_TITLE = "Release gate"
_MOST_CHECKS = 8
_MEASURES = {
    "memorization": (
        "extraction_rate",
        "A model that repeats its text gives out whatever that holds",
    ),
    "membership": ("membership_auc", "To show that somebody is in the data can itself disclose"),
}


def gate_findings(results: Results) -> Iterator[Finding]:
    """Tell which limits are kept, if the study has any."""
    verdict = results.verdict
    if not (checks := verdict.checks):
        return
    required = [name for name, model in verdict.models.items() if model.required]
    failed = objections(checks)
    sentences = [check_message(check, mark="`") for check in failed[:_MOST_CHECKS]]
    sentences += sorted({words(check.caution) for check in checks if check.caution})
    sentences.append(f"{len(checks) - len(failed):,} of {counted(len(checks), 'check')} passed.")
    if verdict.gate == "open":
        lead = f"The gate passes: {_are(checks)} kept."
        if failed:
            others = named(dict.fromkeys(str(check.model) for check in failed))
            lead = f"The gate passes for {named(verdict.cleared)}. It does not clear {others}."
        yield Finding(_TITLE, "mitigations", lead, sentences, verdict="passed")
        return
    reasons = [
        f"{_are(own)} {outcome}"
        for outcome in (EXCEEDED, NOT_EVALUATED)
        if (own := [one for one in objections(checks, required) if one.outcome == outcome])
    ]
    lead = f"The gate fails: {listed(reasons or ['a model that must pass it is not checked'])}."
    yield Finding(_TITLE, "mitigations", lead, sentences, verdict="failed")


def for_release(results: Results, section: str) -> str | None:
    """Say whether a section's measure holds back a release. Other sections get None."""
    is_judged = section in _MEASURES and results.verdict.checks
    if not is_judged or results.table(f"tables/{section}.csv") is None:
        return None
    measure, why = _MEASURES[section]
    own = [check for check in results.verdict.checks if check.measure == measure and check.model]
    if not own:
        remedy = f"to judge it, set a limit on `{measure}`"
        return f"No limit is set on this, so it decides no release here. {why}: {remedy}."
    failed = objections(own)
    models = named(dict.fromkeys(str(check.model) for check in failed or own))
    if failed:
        return f"This holds back the release of {models}. {why}."
    return f"This does not stand in the way of releasing {models}: the limit holds."


def _are(checks: Iterable[Check]) -> str:
    limits = dict.fromkeys(check.limit for check in checks)
    return f"the limits {named(limits)} are" if len(limits) > 1 else f"the limit {named(limits)} is"
