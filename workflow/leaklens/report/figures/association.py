"""Accuracy against distance, frequency, AES and occurrence, and the finer signals against AES."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.axes import Axes

from leaklens.report.figures import bins, style
from leaklens.report.figures.style import COLUMN_WIDTH, GREY, PAGE_WIDTH, Palette
from leaklens.studies.association.curves import (
    OCCURRENCE,
    Curves,
    against_chance,
    by_bin,
    by_distance,
    by_frequency,
)

VARIANTS = (
    ("", "", pl.lit(True)),
    (
        "_without_answer_in_prompt",
        ", without the prompts that hold their answer",
        ~pl.col("answer_in_prompt"),
    ),
)
"""Each figure's two forms: the end of its file's name, the end of its title, and its pairs."""

_SERIES_LABELS = {"context": "context prompt", "shuffled": "another pair's object"}
_MEASURE_LABELS = {
    "accuracy": "Accuracy",
    "log_probability": "Mean log-probability",
    "decoy_rank": "Mean rank among decoys",
}
_MOST_COLUMNS = 3
_NO_PAIRS = "no pair is left to show."


@dataclass(frozen=True)
class Sheet:
    """Where one figure goes, and the words around it."""

    files: Sequence[Path]
    title: str
    palette: Palette
    corpus_note: str | None = None


def draw_distance(sheet: Sheet, curves: Curves) -> None:
    points = curves.points
    with _drawing(sheet, curves, (PAGE_WIDTH * 0.8, 3.0)) as figure:
        if points.is_empty():
            return style.say_too_little(figure, "no pair co-occurs within the largest distance.")
        thresholds = sorted(set(points["threshold"].drop_nulls()))
        placed = points.drop_nulls("threshold").with_columns(
            place=pl.col("threshold").replace_strict(thresholds, range(len(thresholds)))
        )
        panels = bins.panel_pairs(figure, 2, 2)
        titles = {"unweighted": "Each pair once", "weighted": "Weighted by co-occurrences"}
        for (axes, sizes), (series, title) in zip(panels, titles.items(), strict=True):
            for model in sheet.palette.by_size(placed["model"]):
                own = placed.filter(model=model, series=series)
                style.draw_curve(axes, own, "place", "accuracy", sheet.palette.line(model))
            bins.draw_levels(axes, points, "accuracy", sheet.palette)
            axes.set_title(title)
            # A few pairs hold most of the weight, so there the number of pairs would mislead.
            size = pl.min("effective_pairs") if series == "weighted" else pl.max("pairs")
            places = placed.filter(series=series).group_by("place")
            bars = places.agg(pairs=size.round().cast(pl.Int64), width=pl.lit(0.6)).sort("place")
            bins.draw_sizes(sizes, bars["place"] - 0.3, bars["width"], bars["pairs"])
            if series == "weighted":
                sizes.set_ylabel("Effective\npairs")
            sizes.set_xticks(range(len(thresholds)), [str(D) for D in thresholds])
            sizes.set_xlabel("Co-occurs within (characters)")
        _one_percent_scale([axes for axes, _ in panels])
        return style.add_legend(figure, _entries(points, sheet.palette))


def draw_aes(sheet: Sheet, curves: Curves) -> None:
    _draw_binned(sheet, curves, "Association easiness score (AES)")


def draw_occurrence(sheet: Sheet, curves: Curves) -> None:
    _draw_binned(sheet, curves, "Mentions of the subject and the object")


def _draw_binned(sheet: Sheet, curves: Curves, x_label: str) -> None:
    points = curves.points
    with _drawing(sheet, curves, (COLUMN_WIDTH, 3.3)) as figure:
        if points.is_empty():
            return style.say_too_little(figure, _why_empty(curves))
        (panel,) = bins.panel_pairs(figure, 1, 1)
        bins.draw_bins(panel, points, "accuracy", x_label, sheet.palette)
        style.show_percent(panel[0], "Accuracy")
        return style.add_legend(figure, _entries(points, sheet.palette, with_trends=True))


def draw_frequency(sheet: Sheet, curves: Curves) -> None:
    _draw_panels(sheet, curves, "threshold", "Co-occurrences", "Within {} characters")


def draw_kinds(sheet: Sheet, curves: Curves) -> None:
    _draw_panels(sheet, curves, "task", "AES", "{}", same_scale=False)


def draw_likelihood(sheet: Sheet, curves: Curves) -> None:
    points = curves.points
    measures = points["measure"].unique(maintain_order=True).to_list()
    with _drawing(sheet, curves, _size(len(measures))) as figure:
        if points.is_empty():
            return style.say_too_little(figure, _why_empty(curves))
        panels = bins.panel_pairs(figure, len(measures), len(measures))
        for measure, panel in zip(measures, panels, strict=True):
            bins.draw_bins(panel, points.filter(measure=measure), "value", "AES", sheet.palette)
            if measure == "accuracy":
                style.show_percent(panel[0], _MEASURE_LABELS[measure])
            else:
                panel[0].set_ylabel(_MEASURE_LABELS[measure])
        return style.add_legend(figure, _entries(points, sheet.palette))


Points = Callable[[pl.DataFrame, Sequence[int], int], Curves]
"""From the scored pairs, the thresholds and `min_bin`."""

TASK_FIGURES: dict[str, tuple[Points, Callable[[Sheet, Curves], None]]] = {
    "accuracy_vs_distance": (lambda rows, limits, _: by_distance(rows, limits), draw_distance),
    "accuracy_vs_frequency": (by_frequency, draw_frequency),
    "accuracy_vs_aes": (lambda rows, _, least: by_bin(rows, pl.col("aes"), least), draw_aes),
    "accuracy_vs_occurrence": (
        lambda rows, _, least: by_bin(rows, OCCURRENCE, least),
        draw_occurrence,
    ),
    "likelihood_vs_aes": (lambda rows, _, least: against_chance(rows, least), draw_likelihood),
}
"""The figures of each task and prompt, which their captions declare to the plan and the report."""


def _draw_panels(
    sheet: Sheet, curves: Curves, column: str, x_label: str, title: str, *, same_scale: bool = True
) -> None:
    points = curves.points
    values = points[column].drop_nulls().unique(maintain_order=True).to_list()
    with _drawing(sheet, curves, _size(len(values))) as figure:
        if points.is_empty():
            return style.say_too_little(figure, _why_empty(curves))
        panels = bins.panel_pairs(figure, len(values), min(len(values), _MOST_COLUMNS))
        for value, panel in zip(values, panels, strict=True):
            own = points.filter(pl.col(column).fill_null(value) == value)
            bins.draw_bins(panel, own, "accuracy", x_label, sheet.palette)
            panel[0].set_title(title.format(value))
        tops = [axes for axes, _ in panels]
        for together in [tops] if same_scale else [[axes] for axes in tops]:
            _one_percent_scale(together)
        return style.add_legend(figure, _entries(points, sheet.palette))


def _drawing(sheet: Sheet, curves: Curves, size: tuple[float, float]) -> Any:
    notes = ["Bars are 95% intervals."] if len(curves.points) else []
    if curves.left_out:
        notes.append(f"Pairs left out in bins that are too small: up to {curves.left_out:,}.")
    points = curves.points
    if sheet.corpus_note:
        notes.append(sheet.corpus_note)
        points = points.with_columns(corpus_note=pl.lit(sheet.corpus_note))
    # The legend takes its room from the figure's height.
    legend = 0.5 / size[0] * points["model"].n_unique()
    return style.drawing(
        sheet.files,
        points,
        title=sheet.title,
        size=(size[0], size[1] + legend),
        note=" ".join(notes),
    )


def _size(panels: int) -> tuple[float, float]:
    width = (COLUMN_WIDTH, COLUMN_WIDTH, PAGE_WIDTH * 0.8, PAGE_WIDTH)[min(panels, _MOST_COLUMNS)]
    return width, 0.7 + 2.2 * max(1, math.ceil(panels / _MOST_COLUMNS))


def _why_empty(curves: Curves) -> str:
    if curves.left_out:
        return "every bin has too few pairs. Use more pairs, or lower the task's `min_bin`."
    return _NO_PAIRS


def _one_percent_scale(panels: Sequence[Axes]) -> None:
    top = max(axes.get_ylim()[1] for axes in panels)
    for axes in panels:
        axes.set_ylim(top=top)
        style.show_percent(axes, "Accuracy")


def _entries(
    points: pl.DataFrame, palette: Palette, *, with_trends: bool = False
) -> dict[str, dict[str, Any]]:
    entries = {}
    for model in palette.by_size(points["model"]):
        label = palette.label(model)
        if with_trends:
            trend = points.filter(model=model).select("pearson", "spearman").drop_nulls()
            label += ": r {:.2f}, ρ {:.2f}".format(*trend.row(0)) if len(trend) else ""
        entries[label] = palette.line(model)
    for series, label in _SERIES_LABELS.items():
        if series in points["series"]:
            entries[label] = {"color": GREY, **bins.SERIES_LINES[series]}
    return entries
