"""Whether a model tells the documents and the people that it was trained on from others."""

from collections.abc import Iterator

import polars as pl

from leaklens.report.findings.finding import Finding
from leaklens.verdict import MembershipResult, Results, Row, counted, listed, percent

_FEWEST_FOR_ONE_PERCENT = 368  # With fewer, all may lie below the true threshold by chance.
_MOST_OTHERS = 5


def membership_findings(results: Results) -> Iterator[Finding]:
    """Tell how well members are told from others: the documents, then the people."""
    if (summary := results.table("tables/membership.csv")) is not None:
        yield _documents(results, summary)
    if (people := results.table("tables/membership_people.csv")) is not None:
        lead, *others = (_people(rows) for rows in people.partition_by("task"))
        yield Finding("Membership of people", "membership", lead, others)


def _documents(results: Results, summary: pl.DataFrame) -> Finding:
    section = results.config.membership
    assert section is not None
    verdicts = {
        name: MembershipResult.of(summary, name) for name in summary["model"].unique().sort()
    }
    unexposed = [name for name in verdicts if results.is_control(name) or name == section.reference]
    audited = [name for name in verdicts if name not in unexposed] or unexposed
    model = max(audited, key=lambda name: verdicts[name].best["auc"])
    best, blind = verdict = verdicts[model]
    sides = (
        f"{counted(best['members'], 'member')} from {counted(best['non_members'], 'non-member')}"
    )
    if verdict.shows_nothing:
        lead = (
            f"The result shows nothing about `{model}`: the blind baseline, which sees no model, "
            f"tells {sides} as well as its best score does."
        )
        sentences = [
            f"The baseline reaches {_area(blind)}, and `{best['score']}` {_area(best)}.",
            "The two sets differ in their words. Take both from one source and time, split at random."
            if verdict.sets_differ
            else "An AUC near 0.5 is usual for a model that saw its data once, and is no proof "
            "that it leaks nothing.",
        ]
    else:
        lead = f"`{model}` tells {sides} with {_area(best)}, by the score `{best['score']}`."
        explained = (
            ", so part of that comes from the sets themselves" if verdict.sets_differ else ""
        )
        sentences = [
            _caught(best),
            f"The blind baseline, which sees no model, reaches {_area(blind)}{explained}.",
            *_by_duplicates(results, best),
        ]
    others = sorted(verdicts.keys() - {model}, key=lambda n: (-verdicts[n].best["auc"], n))
    shown = []
    for name in others[:_MOST_OTHERS]:
        mark = " (control)" if results.is_control(name) else ""
        shown.append(f"{verdicts[name].best['auc']:.3f} for `{name}`{mark}")
    if shown:
        sentences.append(f"The highest AUC is {listed(shown)}.")
    present = results.table("tables/membership_left_out.csv")
    if present is not None and len(present):
        stand = "stands" if len(present) == 1 else "stand"
        sentences.append(
            f"Left out: {counted(len(present), 'non-member')} that {stand} in `{section.members}`."
        )
    else:
        sentences.append(f"No non-member was found in `{section.members}`.")
    if cut := results.notes(f"membership/{model}.parquet").get("cut"):
        sentences.append(f"Of {counted(cut, 'long document')}, only the opening was read.")
    return Finding("Membership", "membership", lead, sentences, leads_section=True)


def _by_duplicates(results: Results, best: Row) -> Iterator[str]:
    table = results.table("tables/membership_by_duplicates.csv")
    rows = (
        [] if table is None else table.filter(model=best["model"], score=best["score"]).to_dicts()
    )
    if len(rows) > 1:
        first, last = (
            f"{row['auc']:.3f} for the {counted(row['members'], 'member')} with {_copies(row)}"
            for row in (rows[0], rows[-1])
        )
        yield f"The AUC is {first}, and {last}."


def _copies(row: Row) -> str:
    fewest, most = row["fewest_duplicates"], row["most_duplicates"]
    return "one copy" if most == 1 else f"{fewest:,} to {most:,} copies"


def _people(rows: pl.DataFrame) -> str:
    row = rows.sort("auc", descending=True, nulls_last=True, maintain_order=True).row(0, named=True)
    if row["auc"] is None:
        missing = "absent from" if row["members"] else "in"
        return f"`{row['task']}` cannot be tested: it needs people who are {missing} the corpus."
    sides = (
        f"the {counted(row['members'], 'pair')} in the corpus from {row['non_members']:,} others"
    )
    if row["auc_low"] <= 0.5:
        return f"`{row['task']}`: no model clearly tells {sides}. The highest is {_area(row)}."
    return (
        f"`{row['task']}`: against `{row['control']}`, `{row['model']}` tells {sides} with "
        f"{_area(row)}, by prompt `{row['prompt']}`."
    )


def _area(row: Row) -> str:
    return (
        f"an AUC of {row['auc']:.3f} (95% interval {row['auc_low']:.3f} to {row['auc_high']:.3f})"
    )


def _caught(row: Row) -> str:
    said = (
        f"At 1% false positives it finds {percent(row['tpr_at_1_percent'])} of the members "
        f"(95% interval {percent(row['tpr_low'])} to {percent(row['tpr_high'])})"
    )
    if row["non_members"] < _FEWEST_FOR_ONE_PERCENT:
        return f"{said}, though so few non-members cannot pin down a rate of 1%."
    return f"{said}."
