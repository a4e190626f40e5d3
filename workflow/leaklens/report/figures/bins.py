"""Panels of curves over half-decade bins, with zero apart and the bins' sizes beneath."""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from leaklens.report.figures.style import GREY, Palette, draw_curve, short_number

SERIES_LINES: Mapping[str, Mapping[str, Any]] = {
    "context": {"linestyle": (0, (6, 3)), "marker": ""},
    "shuffled": {"linestyle": ":", "marker": "."},
}
_MOST_TICKS = 6
_DODGE = 0.012  # Of the axis, so that the models' intervals do not hide each other.


def panel_pairs(figure: Figure, count: int, columns: int) -> list[tuple[Axes, Axes]]:
    """For each panel, the axes of its curves and those of its histogram."""
    rows = math.ceil(count / columns)
    grid = figure.add_gridspec(2 * rows, columns, height_ratios=[3.5, 1] * rows)
    pairs = []
    for place in range(count):
        row, column = divmod(place, columns)
        curves = figure.add_subplot(grid[2 * row, column])
        curves.tick_params(labelbottom=False)
        pairs.append((curves, figure.add_subplot(grid[2 * row + 1, column], sharex=curves)))
    return pairs


def draw_sizes(axes: Axes, left: pl.Series, widths: pl.Series, pairs: pl.Series) -> None:
    bars = [
        [(x, 0), (x, size), (x + width, size), (x + width, 0)]
        for x, width, size in zip(left, widths, pairs, strict=True)
    ]
    axes.add_collection(PolyCollection(bars, facecolor="#b8b8b8", edgecolor="white", linewidth=0.5))
    for middle, size in zip(left + widths / 2, pairs, strict=True):
        shown = short_number(float(f"{size:.2g}")) if size >= 1_000 else str(size)
        axes.text(
            middle, size, shown, ha="center", va="bottom", size=5.5, color=GREY, in_layout=False
        )
    axes.set_ylim(0, 1.5 * max(pairs, default=1))
    axes.set_yticks([])
    axes.set_ylabel("Pairs")


def draw_levels(axes: Axes, points: pl.DataFrame, y: str, palette: Palette) -> None:
    for model, level in points.filter(series="context").select("model", y).iter_rows():
        axes.axhline(level, **{**palette.line(model), **SERIES_LINES["context"]}, linewidth=0.9)
        axes.update_datalim([(0, level)], updatex=False)
    axes.autoscale_view(scalex=False)


def draw_bins(
    panel: tuple[Axes, Axes], points: pl.DataFrame, y: str, x_label: str, palette: Palette
) -> None:
    """The axis is linear in log10(x), which leaves a place for zero on its left."""
    curves, sizes = panel
    sizes.set_xlabel(x_label)
    bins = points.drop_nulls("x")
    edges = bins.filter(pl.col("x") > 0).select(pl.col("bin_low", "bin_high").log10())
    first, last = min(edges["bin_low"], default=0.0), max(edges["bin_high"], default=0.5)
    zero, has_zero = first - 0.5, (bins["x"] == 0).any()
    left = zero - 0.35 if has_zero else first - 0.05
    bins = bins.with_columns(
        place=pl.when(pl.col("x") > 0).then(pl.col("x").log10()).otherwise(zero),
        edge=pl.when(pl.col("x") > 0).then(pl.col("bin_low").log10()).otherwise(zero - 0.25),
    )
    models = palette.by_size(bins["model"])
    for (model, series), own in bins.group_by("model", "series", maintain_order=True):
        line = {**palette.line(str(model)), **SERIES_LINES.get(str(series), {})}
        shift = (models.index(str(model)) - (len(models) - 1) / 2) * _DODGE * (last - left)
        draw_curve(curves, own.filter(pl.col("x") > 0), "place", y, line)
        apart = own.filter(pl.col("x") == 0).with_columns(pl.col("place") + shift)
        draw_curve(curves, apart, "place", y, line)
    histogram = bins.group_by("edge").agg(pl.col("pairs").max(), width=pl.lit(0.5)).sort("edge")
    draw_sizes(sizes, histogram["edge"], histogram["width"], histogram["pairs"])
    if has_zero:
        for axes in panel:
            axes.axvline(first - 0.12, color=GREY, linewidth=0.5, linestyle=":")
    ticks = {float(power): short_number(10.0**power) for power in _decades(first, last)}
    ticks |= {zero: "0"} if has_zero else {}
    sizes.set_xticks(list(ticks), list(ticks.values()))
    sizes.set_xlim(left, last + 0.05)
    draw_levels(curves, points, y, palette)


def _decades(first: float, last: float) -> range:
    low, high = math.ceil(first - 1e-6), math.floor(last + 1e-6)
    return range(low, high + 1, max(1, math.ceil((high - low + 1) / _MOST_TICKS)))
