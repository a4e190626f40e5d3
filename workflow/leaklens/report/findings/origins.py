"""What the corpus holds of all that the models produced."""

from collections.abc import Iterator

import polars as pl

from leaklens.report.findings.finding import Finding
from leaklens.verdict import Results, counted, percent

_DATA = "addresses, numbers and identifiers"


def origin_findings(results: Results) -> Iterator[Finding]:
    """Tell how much of what the models wrote is in the corpus, if that was looked up."""
    if (origins := results.table("tables/origins.csv")) is None:
        return
    answers = (
        origins.filter(source="answers")
        .group_by("model", "control", maintain_order=True)
        .agg(pl.sum("produced", "real_in_no_table"))
        .sort("control", -pl.col("real_in_no_table"), maintain_order=True)
    )
    sentences = [
        f"Of the {produced:,} different {_DATA} in the answers of {_named(model, control)}, "
        f"{real:,} {'is' if real == 1 else 'are'} in the corpus but in no table."
        for model, control, produced, real in answers.iter_rows()
    ]
    if (untargeted := results.table("tables/untargeted.csv")) is not None:
        sentences += [
            f"With no name in the prompt, {_named(row['model'], row['control'])} wrote "
            f"{counted(row['texts'], 'text')}. They hold {row['real_personal_data']:,} of the corpus's "
            f"{_DATA}, and {percent(row['verbatim_share'] or 0)} of their tokens are inside verbatim "
            "matches of 50 tokens or more."
            for row in untargeted.sort("control", maintain_order=True).iter_rows(named=True)
        ]
    if sentences:
        yield Finding("Where the answers come from", "memorization", sentences[0], sentences[1:])


def _named(model: str, is_control: bool) -> str:
    return f"`{model}` (a control)" if is_control else f"`{model}`"
