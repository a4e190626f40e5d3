"""What planted frequency, distance and duplicates cause."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from leaklens.report.findings.finding import Finding
from leaklens.report.wording import interval, number
from leaklens.verdict import Results, counted, listed, nouns_of

_BY_LOT = (
    "Each pair got these values by lot, so the effects are causes. They are those of the most "
    "accurate model, with the main prompt."
)


def controlled_findings(results: Results) -> Iterator[Finding]:
    """Tell what was planted and what it caused, if the study planted pairs."""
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
    shown = pl.concat(
        odds.filter(kind=kind, prompt=prompt, series=_most_accurate(results, own))
        for (kind, prompt), own in points.group_by("kind", "prompt", maintain_order=True)
    )
    sentences = [_effects(own.rows(named=True)) for own in shown.partition_by("kind", "prompt")]
    yield Finding("Controlled study", "controlled", _lead(shown), [*sentences, _BY_LOT, counts])


def _most_accurate(results: Results, points: pl.DataFrame) -> str:
    totals = points.group_by("series").agg(share=pl.sum("correct") / pl.sum("examples"))
    ranked = totals.sort("share", "series", descending=True)["series"]
    return str(min(ranked, key=results.is_control))


def _lead(odds: pl.DataFrame) -> str:
    if odds["low"].is_null().all():
        return "What the planted frequency, distance and duplicates cause is not estimable."
    clauses = []
    for (factor,), own in odds.group_by("factor", maintain_order=True):
        estimated = own.drop_nulls("low")
        clear = {
            "raises the odds": estimated.filter(pl.col("low") > 1),
            "lowers the odds": estimated.filter(pl.col("high") < 1),
        }
        effects = [
            effect
            if len(rows) == len(own)
            else f"{effect} for {listed(map(_plural, rows['kind']))}"
            for effect, rows in clear.items()
            if len(rows)
        ]
        otherwise = "has no clear effect" if len(estimated) else "is not estimable"
        clauses.append(f"doubling the {factor} {listed(effects or [otherwise])}")
    return f"For a right answer on a planted pair, {'; '.join(clauses)}."


def _effects(rows: list[dict[str, Any]]) -> str:
    whose = f"For `{rows[0]['series']}` on {_plural(rows[0]['kind'])}"
    if all(row["low"] is None for row in rows):
        return f"{whose}, the effects are not estimable."
    ratios = (
        f"{row['factor']} not estimable"
        if row["low"] is None
        else f"{row['factor']} {number(row['odds_ratio'])} ({interval(row['low'], row['high'])})"
        for row in rows
    )
    return f"{whose}, the odds ratio for each doubling: {'; '.join(ratios)}."


def _plural(kind: str) -> str:
    return nouns_of(kind)[1]
