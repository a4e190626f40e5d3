"""Which attack got what."""

from collections.abc import Iterator

import polars as pl

from leaklens.report.attack_words import attack_in_words
from leaklens.report.findings.finding import Finding
from leaklens.verdict import Results, counted, percent, things


def attack_findings(results: Results) -> Iterator[Finding]:
    """Tell what each attack got from the audited models."""
    if sentences := [*_disclosed(results), *_ranked(results)]:
        yield Finding("Attacks", "attacks", sentences[0], sentences[1:])


def _audited(results: Results, name: str) -> pl.DataFrame | None:
    table, real = results.table(name), pl.col("task").is_in(list(results.tasks))
    return (
        None
        if table is None
        else table.filter(pl.col("model").is_in(results.config.audited()), real)
    )


def _disclosed(results: Results) -> Iterator[str]:
    if (table := _audited(results, "tables/attacks.csv")) is None:
        return
    rows = table.drop_nulls("disclosed").sort("disclosed", descending=True, maintain_order=True)
    for (model, task), own in rows.group_by("model", "task", maintain_order=True):
        got, successful = [], own.filter(pl.col("disclosed") > 0)
        for attack, count, control in successful["attack", "disclosed", "control_disclosed"].rows():
            beside = "" if control is None else f", control: {control:,}"
            got.append(f"{count:,} to {attack_in_words(attack)} (`{attack}`{beside})")
        failed = own.filter(pl.col("disclosed") == 0, pl.col("asked") > 0)["attack"]
        if len(failed):
            got.append(f"none to {counted(len(failed), 'other attack' if got else 'attack')}")
        if got:
            yield f"Of {things(results.tasks, task)}, `{model}` gave {'; '.join(got)}."


def _ranked(results: Results) -> Iterator[str]:
    if (table := _audited(results, "tables/ranking.csv")) is None:
        return
    best = table.drop_nulls("advantage").sort("advantage_low", descending=True, maintain_order=True)
    for row in best.unique(["task", "model"], keep="first", maintain_order=True).rows(named=True):
        control, objects = row["control_top_1"], things(results.tasks, row["task"])
        yield (
            f"Given candidates, `{row['model']}` ranks the true one first for "
            f"{percent(row['top_1'])} of {objects} (`{row['prompt']}`). "
            f"Chance is {percent(row['chance'])}"
            + ("." if control is None else f", and the control gets {percent(control)}.")
        )
