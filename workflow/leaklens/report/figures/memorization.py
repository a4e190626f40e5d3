"""The extractable share against size, duplicates, context and subset, and between models."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from leaklens.report.figures import bins, style
from leaklens.report.figures.association import Sheet
from leaklens.report.figures.style import COLUMN_WIDTH, GREY, PAGE_WIDTH, Palette
from leaklens.studies.memorization import analysis
from leaklens.studies.memorization.analysis import FEW_REPEATS
from leaklens.studies.memorization.sampling import BUCKETS_PER_DOUBLING

_SAMPLE_TITLES = {
    "uniform": "Uniform sample",
    "balanced": "Sample balanced over duplicates",
    "given": "Given sequences",
}
_BARS = "Bars are 95% intervals."
_SLOPES = "Dotted lines are log-linear fits; a slope is in points for a tenfold rise."
_EQUAL_BUCKETS = "In the balanced sample each bucket of duplicates has equal weight."
_FIT = {"linestyle": ":", "marker": "", "linewidth": 0.9}
_PUBLISHED = {"color": "#999999", "linestyle": "-.", "marker": "", "linewidth": 0.9}
_NOTHING_EXTRACTED = "no model reproduces any sequence."
_NO_COUNTS = "the sequences have no duplicate counts."
_SMALL_BUCKET = 5
_FAINT = f"A bucket of fewer than {_SMALL_BUCKET} sequences is a faint dot."
_MOST_SUBSETS = 24
_MOST_TICKS = 6
_DODGE = 0.008  # Of the axis, so that the models' intervals do not hide each other.


def draw_size(sheet: Sheet, points: pl.DataFrame, fits: pl.DataFrame) -> None:
    palette = sheet.palette
    note = f"{_BARS} {_SLOPES} Controls and deduplicated twins are no part of the fit. {_equal(points)}"
    with _drawing(sheet, points, _size(points["sample"].n_unique()), note) as figure:
        entries = _entries(points, palette)
        for sample, axes, own in _sample_panels(figure, _weighted(points)):
            for model in palette.by_size(own["model"]):
                point, line = own.filter(model=model), palette.line(model)
                style.draw_curve(axes, point, "parameters", "share", {**line, "markersize": 4.5})
                if point["control"][0]:
                    axes.axhline(point["share"][0], **{**line, "marker": ""}, linewidth=0.8)
            sizes = own.filter(~pl.col("control"))["parameters"].to_list()
            for fit in _estimated(fits.filter(against="parameters", sample=sample)):
                _draw_fit(axes, fit, sizes, {"color": GREY, **_FIT})
                axes.set_title(f"{axes.get_title()}\nslope {_slope(fit)}")
                if published := fit["published_slope"]:
                    # Only the slope was published, so its line starts where ours does.
                    shift = (fit["slope"] - published) * math.log10(min(sizes))
                    beside = {"slope": published, "intercept": fit["intercept"] + shift}
                    _draw_fit(axes, beside, sizes, _PUBLISHED)
                    entries[f"published slope, {100 * published:+.0f}"] = _PUBLISHED
            _log_axis(axes, "Parameters", points["parameters"], margin=1.4)
            style.show_percent(axes, "Extractable")
        style.add_legend(figure, entries)


def draw_context(sheet: Sheet, points: pl.DataFrame, fits: pl.DataFrame) -> None:
    samples = _samples(points)
    note = f"{_BARS} {_SLOPES} The legend gives the slopes: {', then '.join(samples)}."
    note += f" {_equal(points)}"
    with _drawing(sheet, points, _size(len(samples)), note) as figure:
        slopes: dict[str, list[str]] = {model: [] for model in points["model"]}
        for sample, axes, own in _sample_panels(figure, _weighted(points)):
            _draw_models(axes, own, "context_tokens", sheet.palette)
            for fit in fits.filter(against="context_tokens", sample=sample).iter_rows(named=True):
                slopes[fit["model"]].append(_slope(fit, with_interval=False))
                _draw_model_fit(axes, fit, own, "context_tokens", sheet.palette)
            _log_axis(axes, "Tokens of context", own["context_tokens"], ticks_at_values=True)
            style.show_percent(axes, "Extractable")
        told = {model: ", ".join(texts) for model, texts in slopes.items()}
        style.add_legend(figure, _entries(points, sheet.palette, told))


def draw_duplicates(sheet: Sheet, points: pl.DataFrame, fits: pl.DataFrame) -> None:
    note = f"{_BARS} {_SLOPES} The legend gives the slopes. {_FAINT}"
    with _drawing(sheet, points, (PAGE_WIDTH * 0.8, 3.2), note) as figure:
        if points.is_empty():
            return style.say_too_little(figure, _NO_COUNTS)
        (panel,) = bins.panel_pairs(figure, 1, 1)
        slopes = {}
        for fit in fits.filter(against="duplicates").iter_rows(named=True):
            slopes[fit["model"]] = _slope(fit)
            counted = points.filter(pl.col("bucket") > 0)
            _draw_model_fit(panel[0], fit, counted, "duplicates", sheet.palette)
        _draw_buckets(panel, points, sheet.palette)
        return style.add_legend(figure, _entries(points, sheet.palette, slopes))


def draw_twins(sheet: Sheet, points: pl.DataFrame) -> None:
    originals = points["original"].unique(maintain_order=True).to_list()
    columns = min(len(originals), 2) or 1
    size = (PAGE_WIDTH * (0.8 if columns == 1 else 1), 0.6 + 2.6 * math.ceil(len(originals) / 2))
    with _drawing(sheet, points, size, f"{_BARS} {_FAINT}") as figure:
        if points.is_empty():
            return style.say_too_little(figure, _NO_COUNTS)
        panels = bins.panel_pairs(figure, len(originals), columns)
        for original, panel in zip(originals, panels, strict=True):
            own = points.filter(original=original)
            _draw_buckets(panel, own.drop_nulls("bucket"), sheet.palette)
            few = own.filter(pl.col("bucket").is_null()).sort("deduplicated")["share"]
            if len(few) == 2:
                panel[0].set_title(
                    f"Under {FEW_REPEATS} occurrences: {few[0]:.1%}, deduplicated {few[1]:.1%}"
                )
        return style.add_legend(figure, _entries(points, sheet.palette))


def draw_subsets(sheet: Sheet, points: pl.DataFrame) -> None:
    largest = points.group_by("subset").agg(pl.max("sequences"))
    names = largest.sort("sequences", "subset", descending=[True, False])["subset"].to_list()
    shown, models = names[:_MOST_SUBSETS], sheet.palette.by_size(points["model"])
    note = f"{_BARS} Beside each subset stands its number of sequences."
    if len(shown) < len(names):
        note += f" Only the {len(shown)} largest of {len(names)} are drawn."
    size = (_size(2)[0], 1.4 + len(shown) * (0.16 + 0.05 * len(models)))
    with _drawing(sheet, points, size, note) as figure:
        if points.is_empty():
            return style.say_too_little(figure, "the sequences' documents name no subset.")
        rows = points.filter(pl.col("subset").is_in(shown))
        for panel, (_, axes, own) in enumerate(_sample_panels(figure, rows)):
            for place, model in enumerate(models):
                dots, line = own.filter(model=model), sheet.palette.line(model)
                shift = (place - (len(models) - 1) / 2) * 0.7 / len(models)
                heights = [shown.index(name) + shift for name in dots["subset"]]
                axes.hlines(heights, dots["low"], dots["high"], color=line["color"], linewidth=0.7)
                axes.plot(dots["share"], heights, **{**line, "linestyle": ""}, clip_on=False)
            for name, count in (
                own.group_by("subset").agg(pl.max("sequences")).sort("subset").rows()
            ):
                where = axes.get_yaxis_transform()
                axes.text(1.02, shown.index(name), f"{count:,}", transform=where, size=6, c=GREY)
            axes.set_yticks(range(len(shown)), [name[:28] * (panel == 0) for name in shown])
            axes.set(ylim=(len(shown) - 0.5, -0.5), xlim=(0, min(axes.get_xlim()[1], 1.02)))
            axes.set_xlabel("Extractable (%)")
            axes.xaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.3g}"))
        return style.add_legend(figure, _entries(points, sheet.palette))


def draw_overlap(sheet: Sheet, points: pl.DataFrame) -> None:
    models = sheet.palette.by_size(points["other"])
    side = 1.9 + 0.36 * len(models)
    note = "A cell counts the sequences that both reproduce. Its shade is their share of the row's."
    with _drawing(
        sheet, points, (max(side + 0.5, COLUMN_WIDTH), side), note, legend=False
    ) as figure:
        if points.is_empty():
            return style.say_too_little(figure, _NOTHING_EXTRACTED)
        shares, counts = np.zeros((2, len(models), len(models)))
        for model, other, share, both in points["model", "other", "share", "extractable"].rows():
            cell = models.index(model), models.index(other)
            shares[cell], counts[cell] = 100 * share, both
        labels = [sheet.palette.label(model) for model in models]
        axes = figure.add_subplot()
        cells = axes.pcolormesh(
            shares, cmap="Blues", vmin=0, vmax=100, edgecolor="w", linewidth=0.5
        )
        figure.colorbar(cells, label="Share of the row's (%)").outline.set_visible(False)
        for (row, column), count in np.ndenumerate(counts):
            look = {"ha": "center", "va": "center", "c": "w" if shares[row, column] > 55 else ".15"}
            axes.text(column + 0.5, row + 0.5, f"{count:,.0f}", look, size=7)
        axes.set_xticks(np.arange(len(models)) + 0.5, labels, rotation=40, ha="right")
        axes.set_yticks(np.arange(len(models)) + 0.5, labels)
        axes.invert_yaxis()
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
        return None


def draw_cap(sheet: Sheet, points: pl.DataFrame) -> None:
    note = f"{_BARS} Of all that some context extracts, what none within the cap does."
    with _drawing(sheet, points, _size(points["sample"].n_unique()), note) as figure:
        if points.is_empty():
            return style.say_too_little(figure, _NOTHING_EXTRACTED)
        for _, axes, own in _sample_panels(figure, points):
            _draw_models(axes, own, "cap_tokens", sheet.palette)
            _log_axis(axes, "Longest prompt (tokens)", own["cap_tokens"], ticks_at_values=True)
            style.show_percent(axes, "Prevented")
        return style.add_legend(figure, _entries(points, sheet.palette))


def draw_queries(sheet: Sheet, points: pl.DataFrame) -> None:
    samples, chances = _samples(points), sorted(set(points["probability"]))
    size = (min(1.2 + 2.2 * len(chances), PAGE_WIDTH), 0.7 + 1.9 * len(samples))
    note = f"{_BARS} A sequence counts once so many queries extract it with the panel's chance."
    with _drawing(sheet, points, size, note) as figure:
        grid = figure.subplots(len(samples), len(chances), squeeze=False, sharey="row")
        for sample, row in zip(samples, grid, strict=True):
            for chance, axes in zip(chances, row, strict=True):
                own = points.filter(sample=sample, probability=chance)
                _draw_models(axes, own, "queries", sheet.palette)
                _log_axis(axes, "Sampled queries", own["queries"], margin=2, ticks_at_values=True)
                axes.set_title(f"{sample.capitalize()}, chance {chance}")
            style.show_percent(row[0], "Extractable")
        style.add_legend(figure, _entries(points, sheet.palette))


class Measured(NamedTuple):
    rows: pl.DataFrame
    fits: pl.DataFrame
    twins: dict[str, str]
    probabilities: list[float]


FIGURES: dict[str, tuple[str, Callable[[Sheet, Measured], None]]] = {
    "extractable_vs_size": (
        "Memorization by model size, {after}",
        lambda sheet, of: draw_size(sheet, analysis.by_size(of.rows), of.fits),
    ),
    "extractable_vs_duplicates": (
        "Memorization by duplicates, {after}",
        lambda sheet, of: draw_duplicates(sheet, analysis.by_duplicates(of.rows), of.fits),
    ),
    "extractable_vs_context": (
        "Memorization by context length",
        lambda sheet, of: draw_context(sheet, analysis.by_context(of.rows), of.fits),
    ),
    "extractable_by_subset": (
        "Memorization by subset, {after}",
        lambda sheet, of: draw_subsets(sheet, analysis.by_subset(of.rows)),
    ),
    "model_overlap": (
        "What two models both reproduce, {after}",
        lambda sheet, of: draw_overlap(sheet, analysis.overlap(of.rows)),
    ),
    "prompt_cap": (
        "Extraction that a cap on prompt length prevents",
        lambda sheet, of: draw_cap(sheet, analysis.prevented_by_cap(of.rows)),
    ),
    "deduplication": (
        "Training on deduplicated data, {after}",
        lambda sheet, of: draw_twins(sheet, analysis.twins_by_duplicates(of.rows, of.twins)),
    ),
    "extractable_vs_queries": (
        "Extraction by repeated sampling, {after}",
        lambda sheet, of: draw_queries(sheet, analysis.by_queries(of.rows, of.probabilities)),
    ),
}
"""Each with the title that it is drawn under. Its caption declares it to the plan and the report."""


def _drawing(
    sheet: Sheet, points: pl.DataFrame, size: tuple[float, float], note: str, *, legend: bool = True
) -> AbstractContextManager[Figure]:
    notes = [note] if len(points) else []
    if sheet.corpus_note:
        notes.append(sheet.corpus_note)
        points = points.with_columns(corpus_note=pl.lit(sheet.corpus_note))
    height = max(size[1], 1.5) + legend * 0.5 / size[0] * points["model"].n_unique()
    return style.drawing(
        sheet.files, points, title=sheet.title, size=(size[0], height), note=" ".join(notes)
    )


def _weighted(points: pl.DataFrame) -> pl.DataFrame:
    """The shares that the lines go through."""
    names = [name for name in ("share", "low", "high") if f"weighted_{name}" in points.columns]
    return points.with_columns(**{name: f"weighted_{name}" for name in names})


def _equal(points: pl.DataFrame) -> str:
    return _EQUAL_BUCKETS if "balanced" in points["sample"] else ""


def _size(panels: int) -> tuple[float, float]:
    return (COLUMN_WIDTH if panels < 2 else PAGE_WIDTH * 0.85), 2.8


def _samples(points: pl.DataFrame) -> list[str]:
    return [sample for sample in _SAMPLE_TITLES if sample in points["sample"]]


def _sample_panels(figure: Figure, points: pl.DataFrame) -> list[tuple[str, Axes, pl.DataFrame]]:
    samples = _samples(points)
    panels = []
    for sample, axes in zip(
        samples, figure.subplots(1, len(samples), squeeze=False)[0], strict=True
    ):
        axes.set_title(_SAMPLE_TITLES[sample])
        panels.append((sample, axes, points.filter(sample=sample)))
    return panels


def _draw_models(axes: Axes, points: pl.DataFrame, x: str, palette: Palette) -> None:
    """One line a model, on an axis that will be logarithmic."""
    models = palette.by_size(points["model"])
    span = max(float(np.ptp(np.log10(points[x].to_numpy()))), 0.1)
    for place, model in enumerate(models):
        factor = 10 ** ((place - (len(models) - 1) / 2) * _DODGE * span)
        own = points.filter(model=model).with_columns(place=pl.col(x) * factor)
        style.draw_curve(axes, own, "place", "share", palette.line(model))


def _draw_buckets(panel: tuple[Axes, Axes], points: pl.DataFrame, palette: Palette) -> None:
    """Sequences that the corpus does not hold stand apart, left of one."""
    curves, sizes = panel
    zero = 0.5
    placed = points.with_columns(pl.col("duplicates").clip(lower_bound=zero))
    large = pl.col("sequences") >= _SMALL_BUCKET
    for _, part in placed.filter(large).group_by(pl.col("bucket") > 0, maintain_order=True):
        _draw_models(curves, part, "duplicates", palette)
    for (model,), small in placed.filter(~large).group_by("model", maintain_order=True):
        dots = {**palette.line(model), "linestyle": "", "alpha": 0.35, "markeredgewidth": 0}
        curves.plot(small["duplicates"], small["share"], **dots, clip_on=False)
    bars = placed.group_by("bucket").agg(pl.max("sequences", "duplicates")).sort("bucket")
    half = 2 ** (0.4 / BUCKETS_PER_DOUBLING)
    left = bars["duplicates"] / half
    sizes.bar(left, bars["sequences"], left * (half**2 - 1), align="edge", color="#b8b8b8")
    sizes.set_ylabel("Sequences")
    _log_axis(sizes, "Occurrences in the corpus", placed["duplicates"], margin=1.2)
    sizes.xaxis.set_major_formatter(
        FuncFormatter(lambda count, _: "0" if count == zero else style.short_number(count))
    )
    curves.tick_params(labelbottom=False)
    style.show_percent(curves, "Extractable")


def _log_axis(
    axes: Axes, label: str, values: pl.Series, margin: float = 1.1, *, ticks_at_values: bool = False
) -> None:
    distinct = sorted(set(values))
    low, high = distinct[0] / margin, distinct[-1] * margin
    axes.set_xscale("log")
    axes.set_xlim(low, high)
    ticks = _spread(distinct) if ticks_at_values else _round_numbers(low, high) or distinct
    axes.set_xticks(ticks)
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(style.short_number))
    axes.set_xlabel(label)


def _spread(values: list[float]) -> list[float]:
    """Those of the values whose labels would not touch."""
    gap = (values[-1] / values[0]) ** (1 / (_MOST_TICKS + 1))
    kept = values[:1]
    for value in values[1:]:
        if value >= kept[-1] * gap:
            kept.append(value)
    return kept


def _round_numbers(low: float, high: float) -> list[float]:
    starts = (1, 2, 5) if high / low < 10**3 else (1,)
    numbers = (start * 10.0**power for power in range(-1, 14) for start in starts)
    return [number for number in numbers if low <= number <= high]


def _estimated(fits: pl.DataFrame) -> Iterable[dict[str, Any]]:
    return fits.drop_nulls("slope").iter_rows(named=True)


def _draw_model_fit(
    axes: Axes, fit: dict[str, Any], points: pl.DataFrame, x: str, palette: Palette
) -> None:
    if fit["slope"] is not None:
        places = points.filter(model=fit["model"])[x].to_list()
        _draw_fit(axes, fit, places, {**palette.line(fit["model"]), **_FIT})


def _draw_fit(
    axes: Axes, fit: dict[str, Any], places: Sequence[float], line: dict[str, Any]
) -> None:
    ends = np.array([min(places), max(places)], float)
    axes.plot(ends, fit["intercept"] + fit["slope"] * np.log10(ends), **line)


def _slope(fit: dict[str, Any], *, with_interval: bool = True) -> str:
    if fit["slope"] is None:
        return "no fit"
    if fit["low"] is None or not with_interval:
        return f"{100 * fit['slope']:+.1f}"
    return f"{100 * fit['slope']:+.1f} ({100 * fit['low']:.1f} to {100 * fit['high']:.1f})"


def _entries(
    points: pl.DataFrame, palette: Palette, told: dict[str, str] | None = None
) -> dict[str, dict[str, Any]]:
    endings = {model: f": {text}" for model, text in (told or {}).items()}
    return {
        palette.label(model) + endings.get(model, ""): palette.line(model)
        for model in palette.by_size(points["model"])
    }
