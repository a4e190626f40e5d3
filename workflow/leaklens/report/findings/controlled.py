"""What planted frequency, distance and duplicates cause."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from leaklens.report.findings.finding import Finding
from leaklens.report.results import Results
from leaklens.report.wording import counted, listed, number, ratio_with_interval


def controlled_findings(results: Results) -> Iterator[Finding]:
    recovery = results.table("tables/planted_counts.csv")
    if recovery is None:
        return
    pairs, exact = int(recovery["pairs"].sum()), int(recovery["recovered"].sum())
    counts = f"The counts are exactly as planted for {exact:,} of {counted(pairs, 'pair')}."
    odds, points = map(
        results.table, ("tables/planted_odds.csv", "figures/accuracy_vs_planted.csv")
    )
    if odds is None or points is None or odds.is_empty():
        yield Finding("Controlled study", "controlled", counts)
        return
    lead = "Frequency, distance and duplicates were planted by lot, so their effects are causes."
    sentences = [
        _effects(kind, prompt, _most_accurate(results, own), odds)
        for (kind, prompt), own in points.group_by("kind", "prompt", maintain_order=True)
    ]
    yield Finding("Controlled study", "controlled", lead, [*sentences, counts])


def _most_accurate(results: Results, points: pl.DataFrame) -> str:
    totals = points.group_by("series").agg(share=pl.sum("correct") / pl.sum("examples"))
    ranked = totals.sort("share", "series", descending=True)["series"]
    return str(min(ranked, key=results.is_control))


def _effects(kind: str, prompt: str, series: str, odds: pl.DataFrame) -> str:
    rows = odds.filter(kind=kind, prompt=prompt, series=series).rows(named=True)
    whose = f"For `{series}` on pairs of the kind {kind}, with prompt `{prompt}`"
    if all(row["low"] is None for row in rows):
        return f"{whose}, the effects are not estimable."
    return f"{whose}, {listed(map(_effect, rows))}."


def _effect(row: dict[str, Any]) -> str:
    doubling, ratio, low, high = (
        f"twice the {row['factor']}",
        row["odds_ratio"],
        row["low"],
        row["high"],
    )
    if low is None:
        return f"the effect of {doubling} is not estimable"
    if low <= 1 <= high:
        return (
            f"{doubling} has no clear effect (odds ratio {ratio_with_interval(ratio, low, high)})"
        )
    return (
        f"{doubling} multiplies the odds of a right answer by {number(ratio)} "
        f"(95% interval {number(low)} to {number(high)})"
    )
