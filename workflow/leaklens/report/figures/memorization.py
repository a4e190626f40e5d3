"""The extractable share against size, duplicates, context and subset, and between models."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import polars as pl
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from leaklens.report.figures.canvas import Canvas, Panel, Sheet
from leaklens.report.figures.marks import add_sizes, dodge, draw_curves, draw_sizes
from leaklens.report.figures.scales import log_axis, percent, short_number
from leaklens.report.figures.style import COLUMN_WIDTH, GREY, PAGE_WIDTH, Look
from leaklens.studies.memorization import BUCKETS_PER_DOUBLING, FEW_REPEATS, analysis

_SAMPLE_TITLES = {
    "uniform": "Uniform sample",
    "balanced": "Sample balanced over duplicates",
    "given": "Given sequences",
}
_BARS = "Bars are 95% intervals."
_SLOPES = "Dotted lines are log-linear fits; a slope is in points for a tenfold rise."
_EQUAL_BUCKETS = "In the balanced sample each bucket of duplicates has equal weight."
_NOTHING_MEASURED = "no sequence was measured."
_NOTHING_EXTRACTED = "no model reproduces any sequence."
_NO_COUNTS = "the sequences have no duplicate counts."
_SMALL_BUCKET = 5
_FAINT = f"A bucket of fewer than {_SMALL_BUCKET} sequences is a faint dot."
_MOST_SUBSETS = 24

Fit = Mapping[str, Any]
"""A row of `analysis.fits`."""


def draw_size(sheet: Sheet, points: pl.DataFrame, fits: pl.DataFrame) -> None:
    """Draw the extractable share against the models' size, with its fit and the published one."""
    note = f"{_BARS} {_SLOPES} Controls and deduplicated twins are no part of the fit."
    looks = sheet.palette.looks(points["model"])
    title = f"Memorization by model size, {sheet.about}"
    with _drawing(sheet, points, title, f"{note} {_equal(points)}") as canvas:
        for axes, own, sample in _sample_panels(canvas, _weighted(points), "Parameters"):
            draw_curves(axes, own, "parameters", "share", looks, markersize=4.5)
            for model, share in own.filter("control")["model", "share"].rows():
                axes.axhline(share, color=looks[model].colour, linestyle="--", linewidth=0.8)
            sizes = own.filter(~pl.col("control"))["parameters"].to_list()
            estimated = fits.filter(against="parameters", sample=sample).drop_nulls("slope")
            for fit in estimated.rows(named=True):
                _draw_fit(axes, fit, sizes, color=GREY)
                axes.set_title(f"{axes.get_title()}\nslope {_slope(fit)}")
                if published := fit["published_slope"]:
                    # Only the slope was published, so its line starts where ours does.
                    shift = (fit["slope"] - published) * math.log10(min(sizes))
                    beside = {"slope": published, "intercept": fit["intercept"] + shift}
                    label = f"published slope, {100 * published:+.0f}"
                    _draw_fit(axes, beside, sizes, color="#999999", linestyle="-.", label=label)
            log_axis(axes, points["parameters"], margin=1.4, rounded=True)
        canvas.show_percent("Extractable")


def draw_context(sheet: Sheet, points: pl.DataFrame, fits: pl.DataFrame) -> None:
    """Draw the extractable share against the length of the context, with each model's fit."""
    samples, fits = _samples(points), fits.filter(against="context_tokens")
    note = f"{_BARS} {_SLOPES} The legend gives the slopes: {', then '.join(samples)}."
    slopes: dict[str, list[str]] = {}
    for sample in samples:
        for fit in fits.filter(sample=sample).rows(named=True):
            slopes.setdefault(fit["model"], []).append(_slope(fit, with_interval=False))
    told = {model: ", ".join(texts) for model, texts in slopes.items()}
    looks = sheet.palette.looks(points["model"], told)
    title = "Memorization by context length"
    with _drawing(sheet, points, title, f"{note} {_equal(points)}") as canvas:
        for axes, own, sample in _sample_panels(canvas, _weighted(points), "Tokens of context"):
            draw_curves(axes, own, "context_tokens", "share", looks)
            _draw_model_fits(axes, fits.filter(sample=sample), own, "context_tokens", looks)
            log_axis(axes, own["context_tokens"])
        canvas.show_percent("Extractable")


def draw_duplicates(sheet: Sheet, points: pl.DataFrame, fits: pl.DataFrame) -> None:
    """Draw the extractable share against a sequence's occurrences, with each model's fit."""
    note = f"{_BARS} {_SLOPES} The legend gives the slopes. {_FAINT}"
    fits = fits.filter(against="duplicates")
    slopes = {fit["model"]: _slope(fit) for fit in fits.rows(named=True)}
    looks = sheet.palette.looks(points["model"], slopes)
    title = f"Memorization by duplicates, {sheet.about}"
    with _drawing(sheet, points, title, note, _NO_COUNTS) as canvas:
        for axes, own, _ in canvas.facets(points, size=(PAGE_WIDTH * 0.8, 2.7)):
            _draw_buckets(axes, own, looks)
            _draw_model_fits(axes, fits, own.filter(pl.col("bucket") > 0), "duplicates", looks)
        canvas.show_percent("Extractable")


def draw_twins(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw each model beside its twin that was trained on deduplicated data."""
    looks = sheet.palette.looks(points["model"])
    width = PAGE_WIDTH * (0.8 if points["original"].n_unique() == 1 else 1)
    title = f"Training on deduplicated data, {sheet.about}"
    with _drawing(sheet, points, title, f"{_BARS} {_FAINT}", _NO_COUNTS) as canvas:
        panels = canvas.facets(points, "original", title="", size=(width, 2.6), col_wrap=2)
        for axes, own, _ in panels:
            _draw_buckets(axes, own.drop_nulls("bucket"), looks)
            few = own.filter(pl.col("bucket").is_null()).sort("deduplicated")["share"]
            if len(few) == 2:
                axes.set_title(
                    f"Under {FEW_REPEATS} occurrences: {few[0]:.1%}, deduplicated {few[1]:.1%}"
                )
        canvas.show_percent("Extractable")


def draw_subsets(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw the extractable share of each of the corpus's largest subsets."""
    largest = points.group_by("subset").agg(pl.max("sequences"))
    names = largest.sort("sequences", "subset", descending=[True, False])["subset"].to_list()
    shown, looks = names[:_MOST_SUBSETS], sheet.palette.looks(points["model"])
    note = f"{_BARS} Beside each subset stands its number of sequences."
    if len(shown) < len(names):
        note += f" Only the {len(shown)} largest of {len(names)} are drawn."
    size = (PAGE_WIDTH * 0.85, 0.8 + len(shown) * (0.16 + 0.05 * len(looks)))
    rows = points.filter(pl.col("subset").is_in(shown))
    title = f"Memorization by subset, {sheet.about}"
    with _drawing(sheet, points, title, note, "the sequences' documents name no subset.") as canvas:
        for axes, own, _ in _sample_panels(canvas, rows, "Extractable (%)", size=size, sharey=True):
            height = pl.col("subset").replace_strict(shown, range(len(shown)))
            height += dodge(looks, 0.7 / len(looks))
            draw_curves(axes, own, "share", height, looks, linewidth=0, markersize=4.5, orient="y")
            counts = own.group_by("subset").agg(pl.max("sequences")).sort("subset")
            beside: dict[str, Any] = {
                "transform": axes.get_yaxis_transform(),
                "size": 6,
                "color": GREY,
            }
            for name, count in counts.rows():
                axes.text(1.02, shown.index(name), f"{count:,}", **beside)
            axes.set_yticks(range(len(shown)), [name[:28] for name in shown])
            axes.set(
                ylabel="", ylim=(len(shown) - 0.5, -0.5), xlim=(0, min(axes.get_xlim()[1], 1.02))
            )
            axes.xaxis.set_major_formatter(FuncFormatter(percent))


def draw_overlap(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw a heat map of the sequences that each two models both reproduce."""
    looks = sheet.palette.looks(points["other"])
    side = 1.5 + 0.36 * len(looks)
    note = "A cell counts the sequences that both reproduce. Its shade is their share of the row's."
    title = f"What two models both reproduce, {sheet.about}"
    with _drawing(sheet, points, title, note, _NOTHING_EXTRACTED) as canvas:
        for axes, own, _ in canvas.facets(points, size=(max(side + 0.9, COLUMN_WIDTH), side)):
            cells = own.to_pandas().pivot(index="model", columns="other")
            shares, counts = (
                cells[name].reindex(index=list(looks), columns=list(looks), fill_value=0).fillna(0)
                for name in ("share", "extractable")
            )
            labels = [look.label for look in looks.values()]
            shade = {"cmap": "Blues", "vmin": 0, "vmax": 100, "linewidths": 0.5}
            numbers = {"annot": counts, "fmt": ",.0f", "annot_kws": {"size": 7}}
            sides = {"xticklabels": labels, "yticklabels": labels, "cbar": False}
            sns.heatmap(100 * shares, ax=axes, **shade, **numbers, **sides)
            scale = axes.figure.colorbar(
                axes.collections[0], use_gridspec=False, label="Share of the row's (%)"
            )
            scale.outline.set_visible(False)
            axes.set(xlabel="", ylabel="")
            axes.set_xticklabels(labels, rotation=40, ha="right")
            axes.tick_params(length=0)
            axes.tick_params("y", rotation=0)


def draw_cap(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw the share of extraction that a limit on the prompt's length would prevent."""
    note = f"{_BARS} Of all that some context extracts, what none within the cap does."
    looks = sheet.palette.looks(points["model"])
    title = "Extraction that a cap on prompt length prevents"
    with _drawing(sheet, points, title, note, _NOTHING_EXTRACTED) as canvas:
        for axes, own, _ in _sample_panels(canvas, points, "Longest prompt (tokens)"):
            draw_curves(axes, own, "cap_tokens", "share", looks)
            log_axis(axes, own["cap_tokens"])
        canvas.show_percent("Prevented")


def draw_queries(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw the extractable share against sampled queries, for each sample and chance."""
    note = f"{_BARS} A sequence counts once so many queries extract it with the panel's chance."
    looks = sheet.palette.looks(points["model"])
    grid: dict[str, Any] = {
        "row_order": [sample.capitalize() for sample in _samples(points)],
        "col_order": sorted(set(points["probability"])),
        "title": "{row_name}, chance {col_name}",
        "labels": ("Sampled queries", ""),
        "size": (None, 1.9),
        "sharey": "row",
    }
    shown = points.with_columns(pl.col("sample").str.to_titlecase())
    title = f"Extraction by repeated sampling, {sheet.about}"
    with _drawing(sheet, points, title, note) as canvas:
        for axes, own, _ in canvas.facets(shown, "probability", "sample", **grid):
            draw_curves(axes, own, "queries", "share", looks)
            log_axis(axes, own["queries"], margin=2)
        canvas.show_percent("Extractable")


def memorization_drawers(
    rows: pl.DataFrame, fits: pl.DataFrame, twins: Mapping[str, str], probabilities: Sequence[float]
) -> dict[str, Callable[[Sheet], None]]:
    """Give what draws each figure, by the name of the caption that declares it."""
    return {
        "extractable_vs_size": lambda on: draw_size(on, analysis.by_size(rows), fits),
        "extractable_vs_duplicates": lambda on: draw_duplicates(
            on, analysis.by_duplicates(rows), fits
        ),
        "extractable_vs_context": lambda on: draw_context(on, analysis.by_context(rows), fits),
        "extractable_by_subset": lambda on: draw_subsets(on, analysis.by_subset(rows)),
        "model_overlap": lambda on: draw_overlap(on, analysis.overlap(rows)),
        "prompt_cap": lambda on: draw_cap(on, analysis.prevented_by_cap(rows)),
        "deduplication": lambda on: draw_twins(on, analysis.twins_by_duplicates(rows, twins)),
        "extractable_vs_queries": lambda on: draw_queries(
            on, analysis.by_queries(rows, probabilities)
        ),
    }


def _drawing(
    sheet: Sheet, points: pl.DataFrame, title: str, note: str, if_empty: str = _NOTHING_MEASURED
) -> AbstractContextManager[Canvas]:
    return sheet.drawing(sheet.noted(points), title, if_empty, note if len(points) else "")


def _weighted(points: pl.DataFrame) -> pl.DataFrame:
    """The shares that the lines go through."""
    names = [name for name in ("share", "low", "high") if f"weighted_{name}" in points.columns]
    return points.with_columns(**{name: f"weighted_{name}" for name in names})


def _equal(points: pl.DataFrame) -> str:
    return _EQUAL_BUCKETS if "balanced" in points["sample"] else ""


def _samples(points: pl.DataFrame) -> list[str]:
    return [sample for sample in _SAMPLE_TITLES if sample in points["sample"]]


def _sample_panels(canvas: Canvas, points: pl.DataFrame, x_label: str, **grid: Any) -> list[Panel]:
    panels = canvas.facets(
        points, "sample", labels=(x_label, ""), col_order=_samples(points), **grid
    )
    for axes, _, sample in panels:
        axes.set_title(_SAMPLE_TITLES[sample])
    return panels


def _draw_buckets(axes: Axes, points: pl.DataFrame, looks: Mapping[str, Look]) -> None:
    """Draw the buckets of duplicates. Sequences that the corpus lacks stand apart, left of one."""
    zero = 0.5
    axes.set_xlabel("Occurrences in the corpus")
    sizes = add_sizes(axes, "Sequences")
    placed = points.with_columns(pl.col("duplicates").clip(lower_bound=zero))
    large = pl.col("sequences") >= _SMALL_BUCKET
    draw_curves(
        axes, placed.filter(large), "duplicates", "share", looks, parts=pl.col("bucket") > 0
    )
    small = placed.filter(~large).drop("low")
    draw_curves(axes, small, "duplicates", "share", looks, linewidth=0, alpha=0.35)
    log_axis(sizes, placed["duplicates"], margin=1.2, rounded=True)
    columns = placed.group_by("bucket").agg(pl.max("sequences", "duplicates")).sort("bucket")
    width = 0.8 * math.log10(2) / BUCKETS_PER_DOUBLING
    draw_sizes(sizes, columns["duplicates"], columns["sequences"], width)
    sizes.xaxis.set_major_formatter(lambda count, _: "0" if count == zero else short_number(count))


def _draw_model_fits(
    axes: Axes, fits: pl.DataFrame, points: pl.DataFrame, x: str, looks: Mapping[str, Look]
) -> None:
    for fit in fits.drop_nulls("slope").rows(named=True):
        places = points.filter(model=fit["model"])[x].to_list()
        _draw_fit(axes, fit, places, color=looks[fit["model"]].colour)


def _draw_fit(axes: Axes, fit: Fit, places: Sequence[float], **line: Any) -> None:
    ends = np.array([min(places), max(places)], float)
    line = {"linestyle": ":", "linewidth": 0.9, **line}
    axes.plot(ends, fit["intercept"] + fit["slope"] * np.log10(ends), **line)


def _slope(fit: Fit, *, with_interval: bool = True) -> str:
    if fit["slope"] is None:
        return "no fit"
    if fit["low"] is None or not with_interval:
        return f"{100 * fit['slope']:+.1f}"
    return f"{100 * fit['slope']:+.1f} ({100 * fit['low']:.1f} to {100 * fit['high']:.1f})"
