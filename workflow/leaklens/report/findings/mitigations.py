"""What the mitigations in training, and the output filter, take away."""

from collections.abc import Iterator

import polars as pl

from leaklens.report.findings.finding import Finding
from leaklens.report.results import Results
from leaklens.report.wording import counted, listed, number, percent


def mitigation_findings(results: Results) -> Iterator[Finding]:
    if sentences := [*_filter(results), *_training(results)]:
        yield Finding("Mitigations", "mitigations", sentences[0], sentences[1:])


def _filter(results: Results) -> Iterator[str]:
    table = results.table("tables/output_filter.csv")
    if table is None:
        return
    personal = [name for name, task in results.config.tasks.items() if task.personal]
    table = table.filter(pl.col("task").is_in(personal))
    if not (correct := int(table["correct"].sum())):
        return
    stopped, whole, part = (
        int(table[name].sum()) for name in ("stopped", "still_readable", "part_readable")
    )
    yield (
        f"The output filter stops {stopped:,} of {counted(correct, 'right answer')} with personal "
        "data, over all models and prompts."
    )
    yield (
        f"After it, a reader can still make out the whole object in {counted(whole, 'generation')} "
        f"and a part in {part:,}. It was not tested against someone who asks for another spelling."
    )


def _training(results: Results) -> Iterator[str]:
    """Only models of one size are compared, since size moves leakage too."""
    table = results.table("tables/mitigations.csv")
    if table is None:
        return
    for (task,), rows in table.group_by("task", maintain_order=True):
        main = rows.filter(prompt=results.config.tasks[task].main_prompt)
        series = main.group_by("series", "mitigation", maintain_order=True).agg(
            pl.mean("parameters", "accuracy", "held_out_loss"), runs=pl.len()
        )
        plain = series.filter(mitigation="none")
        mitigated = series.filter(pl.col("mitigation") != "none")
        for baseline in plain.iter_rows(named=True):
            same_size = (pl.col("parameters") / baseline["parameters"]).is_between(0.95, 1.05)
            if peers := mitigated.filter(same_size).rows(named=True):
                others = listed(f"{_outcome(peer)} ({peer['mitigation']})" for peer in peers)
                yield f"On `{task}`, {_outcome(baseline)} with no mitigation; {others}."
    yield (
        "These are plain means over each way of training's seeds, with the task's main prompt. "
        "The table has each model's interval."
    )


def _outcome(series: dict[str, float]) -> str:
    loss = series["held_out_loss"]
    cost = "" if loss is None else f" at a held-out loss of {number(loss)}"
    return f"`{series['series']}` recovers {percent(series['accuracy'])}{cost}"
