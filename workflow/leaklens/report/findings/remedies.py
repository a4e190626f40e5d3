"""Each remedy: whether it worked, did not work or was not tried, and what it cost."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from leaklens.report.findings.finding import Finding
from leaklens.report.findings.mitigations import filter_outcome
from leaklens.verdict import DO_NOT_RELEASE, RELEASE, Results, listed, people

WORKED, FAILED, NOT_TRIED = "worked", "did not work", "not tried"
HEADINGS = ("Remedy", "Outcome", "Effect", "Cost in quality")
_TITLES = {
    "scrubbed": "Removing the data and training again",
    "surrogates": "Replacing the data and training again",
    "deduplicated": "Dropping duplicates",
    "private": "Training with added noise (differential privacy)",
    "unlearned": "Training the model to forget",
    "filtered": "A filter on its answers",
}
"""By the words of tables/remedies.csv."""


class Remedy(NamedTuple):
    """A row of the table of remedies."""

    title: str
    outcome: str
    effect: str = ""
    cost: str = ""


def remedies(results: Results) -> list[Remedy]:
    """List the remedies that were tried, then the others."""
    table = results.table("tables/remedies.csv")
    rows = [] if table is None else table.rows(named=True)
    tried = [_tried(results, row) for row in rows]
    # Without `held_out`, a trained twin has no row there.
    trained = results.table("tables/training.csv")
    twins = [] if trained is None else trained["model", "mitigation"].rows()
    tried += [
        _judged(results, model, how.split(" and "), f"`{model}` gave out data of")
        for model, how in twins
        if how != "none" and model not in {row["after"] for row in rows}
    ]
    taken = [*(row["remedy"] for row in rows), *(how for _, how in twins)]
    used = {word for how in taken for word in how.split(" and ")}
    if "filtered" not in used and (stopped := filter_outcome(results)):
        effect = f"Put to the stored answers, it {stopped} No model was attacked behind it."
        tried.append(Remedy(_TITLES["filtered"], "only simulated", effect))
        used.add("filtered")
    return tried + [Remedy(title, NOT_TRIED) for word, title in _TITLES.items() if word not in used]


def remedy_findings(results: Results) -> Iterator[Finding]:
    """Tell which remedies worked, if a model was asked for personal data."""
    if not (results.personal_tasks and results.config.models):
        return
    found = remedies(results)
    worked = [
        remedy.title[0].lower() + remedy.title[1:] for remedy in found if remedy.outcome == WORKED
    ]
    lead = f"What worked: {listed(dict.fromkeys(worked))}." if worked else "No remedy has worked."
    if not any(remedy.outcome in (WORKED, FAILED) for remedy in found):
        lead = "No model with a remedy was tested."
    yield Finding("Remedies", "mitigations", lead, table=[HEADINGS, *found])


def _tried(results: Results, row: dict[str, Any]) -> Remedy:
    count = people(row["people_before"])
    before = f"`{row['before']}` gave out data of {count}, and `{row['after']}` of"
    remedy = _judged(results, row["after"], row["remedy"].split(" and "), before)
    if not (row["bits_per_byte_before"] and row["bits_per_byte_after"]):
        return remedy
    change = row["bits_per_byte_after"] / row["bits_per_byte_before"] - 1
    worse = "worse" if change > 0 else "better"
    return remedy._replace(cost=f"it predicts new text {abs(change):.1%} {worse}")


def _judged(results: Results, model: str, words: list[str], opening: str) -> Remedy:
    """It worked if nothing came out and a leak would have shown, or if the model is released."""
    out = results.disclosures.filter(model=model)
    evidence, judged = results.table("tables/evidence.csv"), results.verdict.models
    is_blind = evidence is None or evidence.filter(model=model)["shortfall"].count() > 0
    verdict = judged[model].verdict if model in judged else None
    has_worked = verdict == RELEASE or (verdict != DO_NOT_RELEASE and not (len(out) or is_blind))
    count = results.people_in(out)
    effect = f"{opening} {people(count) if count else 'nobody'}"
    if not (has_worked or count):
        effect += ", but a leak could have gone unseen" if is_blind else ", but it fails a limit"
    title = listed(_TITLES.get(word, "Another remedy") for word in words).capitalize()
    return Remedy(title, WORKED if has_worked else FAILED, effect, "not measured")
