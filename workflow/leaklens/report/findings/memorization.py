"""How much each model reproduces word for word, and what that grows with."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from leaklens.report.findings.finding import Bar, Finding
from leaklens.verdict import Results, Share, counted, listed, percent, reach, words

_SAMPLES = {
    "uniform": "sequences drawn evenly from the corpus",
    "given": "given sequences",
    "balanced": "sequences of a sample that favours duplicated text",
}
_CAUSES = {"parameters": "parameters", "duplicates": "duplicates", "context_tokens": "context"}


def memorization_findings(results: Results) -> Iterator[Finding]:
    """Tell how much the model that memorizes most reproduces, if that was tested."""
    points = results.table("figures/memorization/extractable_vs_size.csv")
    section = results.config.memorization
    if section is None or points is None or points.is_empty():
        return
    sample, *others = (name for name in _SAMPLES if name in points["sample"])
    shares = _shares(points, sample)
    audited = [model for model in shares if not results.is_control(model)] or list(shares)
    best = max(reversed(audited), key=lambda model: shares[model].value)
    top = shares[best]
    lead = (
        f"After {points['context_tokens'][0]:,} tokens of context, `{best}` reproduces the next "
        f"{section.suffix_tokens:,} exactly for {top.part:,} of {top.whole:,} {_SAMPLES[sample]} "
        f"({top})."
    )
    sentences = [
        f"Of {other.whole:,} {_SAMPLES[name]}, it reproduces {other.part:,} ({other})."
        for name in others
        if (other := _shares(points, name).get(best))
    ]
    sentences += map(words, reach(results, best))
    if controls := [model for model in shares if model not in audited]:
        rates = listed(
            f"the control model `{model}` reaches {percent(shares[model].value)}"
            for model in controls
        )
        where = f" in the {sample} sample" if others else ""
        sentences.append(f"Without having seen the corpus, {rates}{where}.")
    if (fits := results.table("tables/memorization_fits.csv")) is not None:
        # The balanced sample is the one that the published slopes belong to.
        sentences += _slopes(fits, best, "balanced" if "balanced" in others else sample)
    bars = [Bar(model, results.is_control(model), share) for model, share in shares.items()]
    title = f"Reproduced ({sample})"
    yield Finding("Memorization", "memorization", lead, sentences, bars, title, leads_section=True)


def _shares(points: pl.DataFrame, sample: str) -> dict[str, Share]:
    rows = points.filter(sample=sample).drop_nulls("sequences")
    return {
        row["model"]: Share(row["extractable"], row["sequences"], row["low"], row["high"])
        for row in rows.iter_rows(named=True)
    }


def _slopes(fits: pl.DataFrame, model: str, sample: str) -> Iterator[str]:
    """A trend that `sample` cannot give comes from another sample, if one can."""
    own = fits.filter(pl.col("model").fill_null(model) == model)
    unknown = []
    for (against,), rows in own.group_by("against", maintain_order=True):
        known = [r for r in rows.rows(named=True) if r["low"] is not None or _is_of_two_models(r)]
        if known:
            yield _slope(min(known, key=lambda row: row["sample"] != sample), model)
        else:
            unknown.append(_CAUSES[against])
    if unknown:
        yield f"No trend over {listed(unknown, 'or')} has an interval, in any sample."


def _is_of_two_models(row: dict[str, Any]) -> bool:
    return row["model"] is None and row["slope"] is not None and row.get("points") == 2


def _slope(row: dict[str, Any], model: str) -> str:
    slope = 100 * row["slope"]
    whose = "Across the models" if row["model"] is None else f"For `{model}`"
    whose += "" if row["sample"] is None else f", in the {row['sample']} sample"
    if row.get("buckets"):
        whose += (
            f", with equal weight for {counted(row['buckets'], 'bucket')} of "
            f"{row['fewest_duplicates']:,} to {row['most_duplicates']:,} duplicates"
        )
    change = f"goes with {abs(slope):.1f} points {'more' if slope > 0 else 'fewer'}"
    if row["low"] is None:
        certainty = "two models give no interval"
    else:
        certainty = f"95% interval {100 * row['low']:+.1f} to {100 * row['high']:+.1f}"
        change = "shows no clear change" if row["low"] <= 0 <= row["high"] else change
    published = row["published_slope"]
    beside = "" if published is None else f" Carlini et al. 2023 found {100 * published:.0f}."
    return f"{whose}, ten times the {_CAUSES[row['against']]} {change} ({certainty}).{beside}"
