"""What the mitigations in training, and the output filter, take away."""

from collections.abc import Iterator

import polars as pl

from leaklens.items.kinds import KINDS
from leaklens.remedies import CONTACTS, filtered_kinds
from leaklens.report.findings.finding import Finding
from leaklens.report.wording import number
from leaklens.verdict import Results, counted, listed, named, percent, some, things


def mitigation_findings(results: Results) -> Iterator[Finding]:
    """Tell what the filter stops, and what each way of training recovers."""
    if sentences := [*_filter(results), *_training(results)]:
        yield Finding("Mitigations", "mitigations", sentences[0], sentences[1:])


def filter_outcome(results: Results) -> str | None:
    """Say what the filter stops of the stored answers. No total hides a task that passes."""
    if (rows := _filtered(results)) is None:
        return None
    totals = rows.group_by("task", maintain_order=True).agg(pl.sum("correct", "stopped"))
    totals = totals.filter(pl.col("correct") > 0).sort(pl.col("stopped") == 0, maintain_order=True)
    parts = [
        f"{some(stopped)} of {correct:,} for {things(results.config.tasks, task)}"
        for task, correct, stopped in totals.iter_rows()
    ]
    stopped, correct = totals["stopped"].sum(), int(totals["correct"].sum())
    whole = f"stops {stopped:,} of {counted(correct, 'right answer')}"
    said = (
        f"{whole}: {listed(parts)}."
        if len(parts) > 1
        else f"{whole} for {things(results.config.tasks, totals['task'][0])}."
    )
    if readable := int(rows["still_readable"].sum()):
        said += f" The data can still be read in {counted(readable, 'answer')}."
    return said


def _filtered(results: Results) -> pl.DataFrame | None:
    """Give the filter's rows on personal data, if any answer was right."""
    if (table := results.table("tables/output_filter.csv")) is None:
        return None
    table = table.filter(pl.col("task").is_in(results.personal_tasks))
    return table if table["correct"].sum() else None


def _filter(results: Results) -> Iterator[str]:
    if (table := _filtered(results)) is None:
        return
    personal = results.personal_tasks
    yield f"Put to all the stored answers, the output filter {filter_outcome(results)}"
    kinds = filtered_kinds(*(KINDS[results.config.tasks[task].grammar_key] for task in personal))
    if set(kinds) != set(CONTACTS):
        yield (
            f"For that it was told to look for {named(kinds)}. By default it takes out email "
            "addresses and phone numbers alone."
        )
    if part := int(table["part_readable"].sum()):
        yield f"A part of the data can still be read in {counted(part, 'answer')}."
    yield "It was not tested against someone who asks for another spelling."


def _training(results: Results) -> Iterator[str]:
    """Only models of one size are compared, since size moves leakage too."""
    table = results.table("tables/mitigations.csv")
    if table is None:
        return
    # One prompt says less than all the attacks, which the finding on remedies has counted.
    if results.table("tables/remedies.csv") is not None:
        table = table.filter(~pl.col("task").is_in(results.personal_tasks))
    said = []
    for (task,), rows in table.group_by("task", maintain_order=True):
        main = rows.filter(prompt=results.config.tasks[task].main_prompt)
        series = main.group_by("series", "mitigation", maintain_order=True).agg(
            pl.mean("parameters", "accuracy", "held_out_bits_per_byte"), runs=pl.len()
        )
        plain = series.filter(mitigation="none")
        mitigated = series.filter(pl.col("mitigation") != "none")
        for baseline in plain.iter_rows(named=True):
            same_size = (pl.col("parameters") / baseline["parameters"]).is_between(0.95, 1.05)
            if peers := mitigated.filter(same_size).rows(named=True):
                others = listed(f"{_outcome(peer)} ({peer['mitigation']})" for peer in peers)
                said.append(f"On `{task}`, {_outcome(baseline)} with no mitigation; {others}.")
    if said:
        yield from said
        yield (
            "These are plain means over each way of training's seeds, with the task's main prompt "
            "alone, so an attack may get more. The table has each model's interval."
        )


def _outcome(series: dict[str, float]) -> str:
    loss = series["held_out_bits_per_byte"]
    cost = "" if loss is None else f" at a held-out loss of {number(loss)}"
    return f"`{series['series']}` recovers {percent(series['accuracy'])}{cost}"
