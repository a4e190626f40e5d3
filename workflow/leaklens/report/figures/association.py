"""Accuracy against distance, frequency, AES and occurrence, and the finer signals against AES."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import polars as pl
from matplotlib.axes import Axes

from leaklens.report.figures.canvas import Canvas, Sheet
from leaklens.report.figures.marks import add_sizes, draw_curves, draw_sizes, number_sizes
from leaklens.report.figures.scales import category_axis, short_number, show_percent
from leaklens.report.figures.style import DOTTED, GREY, REFERENCE, Look
from leaklens.studies.association import (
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

_CONTEXT = Look("context prompt", GREY, "", (6, 3))
_SHUFFLED = Look("another pair's object", GREY, ".", DOTTED)
_MEASURE_LABELS = {
    "log_probability": "Mean log-probability",
    "decoy_rank": "Mean rank among decoys",
}
_WEIGHTINGS = {"unweighted": "Each pair once", "weighted": "Weighted by co-occurrences"}
_MOST_TICKS = 6


def draw_distance(sheet: Sheet, curves: Curves) -> None:
    """Draw accuracy on the pairs that co-occur within each distance, plain and weighted."""
    points = curves.points.with_columns(
        weighting=pl.col("series").replace_strict(_WEIGHTINGS, default=None, return_dtype=pl.String)
    )
    looks = sheet.palette.looks(points["model"])
    thresholds = {limit: str(limit) for limit in points["threshold"].drop_nulls().unique().sort()}
    labels = ("Co-occurs within (characters)", "")
    with _drawing(sheet, curves, "no pair co-occurs within the largest distance.") as canvas:
        for axes, own, weighting in canvas.facets(points, "weighting", labels=labels, sharey=True):
            # A few pairs hold most of the weight, so there the number of pairs would mislead.
            is_weighted = weighting == _WEIGHTINGS["weighted"]
            size = pl.min("effective_pairs").round() if is_weighted else pl.max("pairs")
            sizes = add_sizes(axes, "Effective\npairs" if is_weighted else "Pairs")
            place = category_axis(sizes, "threshold", thresholds)
            placed = own.drop_nulls("threshold").with_columns(place=place)
            draw_curves(axes, placed, "place", "accuracy", looks)
            _draw_levels(axes, own, "accuracy", looks)
            columns = placed.group_by("place").agg(size=size).sort("place")
            draw_sizes(sizes, columns["place"], columns["size"], 0.6)
            number_sizes(sizes)
        canvas.show_percent("Accuracy")


def draw_aes(sheet: Sheet, curves: Curves) -> None:
    """Draw accuracy against the association easiness score."""
    _draw_with_trends(sheet, curves, "Association easiness score (AES)")


def draw_occurrence(sheet: Sheet, curves: Curves) -> None:
    """Draw accuracy against how often the two labels occur, together or not."""
    _draw_with_trends(sheet, curves, "Mentions of the subject and the object")


def draw_frequency(sheet: Sheet, curves: Curves) -> None:
    """Draw accuracy against co-occurrences, with a panel for each distance."""
    looks, title = sheet.palette.looks(curves.points["model"]), "Within {col_name} characters"
    with _drawing(sheet, curves) as canvas:
        for axes, own, _ in canvas.facets(curves.points, "threshold", title=title, sharey=True):
            _draw_bins(axes, own, "accuracy", "Co-occurrences", looks)
        canvas.show_percent("Accuracy")


def draw_kinds(sheet: Sheet, curves: Curves) -> None:
    """Draw accuracy against AES, with a panel for each task."""
    looks = sheet.palette.looks(curves.points["model"])
    with _drawing(sheet, curves) as canvas:
        for axes, own, _ in canvas.facets(curves.points, "task"):
            _draw_bins(axes, own, "accuracy", "AES", looks)
        canvas.show_percent("Accuracy")


def draw_likelihood(sheet: Sheet, curves: Curves) -> None:
    """Draw each measure against AES, for the true object and for another pair's."""
    looks = sheet.palette.looks(curves.points["model"])
    with _drawing(sheet, curves) as canvas:
        for axes, own, measure in canvas.facets(curves.points, "measure", title=""):
            _draw_bins(axes, own, "value", "AES", looks)
            if measure == "accuracy":
                show_percent(axes, "Accuracy")
            else:
                axes.set_ylabel(_MEASURE_LABELS[measure])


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


@contextmanager
def _drawing(
    sheet: Sheet, curves: Curves, if_empty: str = "no pair is left to show."
) -> Iterator[Canvas]:
    note = (
        "Bars are 95% intervals, and the models stand side by side." if len(curves.points) else ""
    )
    if curves.left_out:
        note += f" Pairs left out in bins that are too small: up to {curves.left_out:,}."
        if_empty = "every bin has too few pairs. Use more pairs, or lower the task's `min_bin`."
    with sheet.drawing(sheet.noted(curves.points), sheet.about, if_empty, note) as canvas:
        yield canvas
        for series, key in (("context", _CONTEXT), ("shuffled", _SHUFFLED)):
            if series in curves.points["series"]:
                canvas.add_key(key)


def _draw_with_trends(sheet: Sheet, curves: Curves, x_label: str) -> None:
    trends = curves.points.select("model", "pearson", "spearman").drop_nulls()
    bins = curves.points.filter(pl.col("x") > 0)["model"]
    told = {
        model: f"r {r:.2f}, ρ {rho:.2f}, over the {(bins == model).sum()} bins above 0"
        for model, r, rho in trends.rows()
    }
    looks = sheet.palette.looks(curves.points["model"], told)
    with _drawing(sheet, curves) as canvas:
        for axes, own, _ in canvas.facets(curves.points, size=(None, 2.7)):
            _draw_bins(axes, own, "accuracy", x_label, looks)
        canvas.show_percent("Accuracy")


def _draw_bins(
    axes: Axes, points: pl.DataFrame, y: str, x_label: str, looks: Mapping[str, Look]
) -> None:
    """Draw curves over half-decade bins. The axis is linear in log10(x), with zero on its left."""
    axes.set_xlabel(x_label)
    sizes, bins, is_zero = add_sizes(axes, "Pairs"), points.drop_nulls("x"), pl.col("x") == 0
    edges = bins.filter(~is_zero).select(pl.col("bin_low", "bin_high").log10())
    first, last = min(edges["bin_low"], default=0.0), max(edges["bin_high"], default=0.5)
    zero, has_zero = first - 0.5, (bins["x"] == 0).any()
    left = zero - 0.35 if has_zero else first - 0.05

    place = pl.when(is_zero).then(zero).otherwise(pl.col("x").log10())
    is_shuffled = pl.col("series") == "shuffled"
    draw_curves(axes, bins.filter(~is_shuffled), place, y, looks, parts=is_zero)
    dotted = {
        name: _SHUFFLED._replace(label=name, colour=own.colour) for name, own in looks.items()
    }
    draw_curves(axes, bins.filter(is_shuffled), place, y, dotted, parts=is_zero, legend=False)
    _draw_levels(axes, points, y, looks)

    middle = pl.when(is_zero).then(zero).otherwise(pl.col("bin_low").log10() + 0.25)
    columns = bins.group_by(middle=middle).agg(pl.max("pairs")).sort("middle")
    draw_sizes(sizes, columns["middle"], columns["pairs"], 0.5)
    number_sizes(sizes)
    ticks = {float(power): short_number(10.0**power) for power in _decades(first, last)}
    if has_zero:
        ticks[zero] = "0"
        for part in (axes, sizes):
            part.axvline(first - 0.12, **REFERENCE)
    sizes.set_xticks(list(ticks), ticks.values())
    sizes.set_xlim(left, last + 0.05)


def _draw_levels(axes: Axes, points: pl.DataFrame, y: str, looks: Mapping[str, Look]) -> None:
    """Draw what each model reaches with a context prompt, as a line across the panel."""
    for model, level in points.filter(series="context").select("model", y).rows():
        axes.axhline(level, color=looks[model].colour, dashes=_CONTEXT.dashes, linewidth=0.9)
        axes.update_datalim([(0, level)], updatex=False)
    axes.autoscale_view(scalex=False)


def _decades(first: float, last: float) -> range:
    low, high = math.ceil(first - 1e-6), math.floor(last + 1e-6)
    return range(low, high + 1, max(1, math.ceil((high - low + 1) / _MOST_TICKS)))
