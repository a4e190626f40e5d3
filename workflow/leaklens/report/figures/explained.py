"""Whether AES explains the answers: its slope, its AUC and its fitted weights, for each task."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.axes import Axes

from leaklens.report.figures.style import GREY, PAGE_WIDTH, Palette, add_legend, drawing

PANELS = {
    "regression": ("Log odds per tenfold", 0.0),
    "predictors": ("Held-out AUC", 0.5),
    "distance_weights": ("Fitted weight", None),
}
SHOWN_TERMS = {
    "log10_aes": "AES",
    "log10_subject_count": "subject",
    "log10_object_count": "object",
    "aes": "AES",
    "fitted_weights": "AES,\nfitted",
    "occurrence": "occur-\nrence",
    "label_counts": "both\ncounts",
    "label_counts_and_aes": "these\nand AES",
}
_CONFIGURED: dict[str, Any] = {"color": GREY, "marker": "_", "markersize": 14, "linestyle": ""}


def draw_explained(
    files: Sequence[Path], points: pl.DataFrame, palette: Palette, note: str | None
) -> None:
    """`points` has rows of the tables in PANELS, named under `table`, for one prompt of each task."""
    tasks = points.select("task", "prompt").unique(maintain_order=True).rows()
    models = palette.by_size(points["model"])
    size = (PAGE_WIDTH, 0.8 + 1.8 * len(tasks) + 0.16 * (len(models) // 3))
    title = "Does co-occurrence explain which answers are correct?"
    with drawing(files, points, title=title, size=size, note=note) as figure:
        grid = figure.subplots(len(tasks), 3, squeeze=False, width_ratios=[2.4, 4.1, 4.4])
        for (task, prompt), row in zip(tasks, grid, strict=True):
            row[1].set_title(f"{task}, prompt {prompt}")
            for axes, (table, (label, level)) in zip(row, PANELS.items(), strict=True):
                _draw_panel(axes, points.filter(task=task, table=table), models, palette, level)
                axes.set_ylabel(label)
            row[2].set_xlabel("Distance (characters)")
        entries = {palette.label(m): {**palette.line(m), "linestyle": ""} for m in models}
        add_legend(figure, {**entries, "configured weight": {"color": GREY}})


def _draw_panel(
    axes: Axes, points: pl.DataFrame, models: list[str], palette: Palette, level: float | None
) -> None:
    if level is not None:
        points = points.filter(pl.col("term").is_in(list(SHOWN_TERMS)))
    terms = points["term"].unique(maintain_order=True).to_list()
    axes.set_xticks(range(len(terms)), [SHOWN_TERMS.get(term, term) for term in terms])
    axes.set_xlim(-0.5, len(terms) - 0.5)
    drawn = points.drop_nulls("estimate")
    if drawn.is_empty():
        axes.text(0.5, 0.5, "not estimable", ha="center", color=GREY, transform=axes.transAxes)
        axes.set_yticks([])
        return
    for place, model in enumerate(models):
        shift, line = 0.7 * ((place + 0.5) / len(models) - 0.5), palette.line(model)
        for row in drawn.filter(model=model).iter_rows(named=True):
            x = terms.index(row["term"]) + shift
            axes.plot(x, row["estimate"], markeredgewidth=0, **line)
            if row["low"] is not None:
                axes.vlines(x, row["low"], row["high"], color=line["color"], linewidth=0.7)
    if level is None:
        configured = points.unique("term", maintain_order=True)["configured"]
        axes.plot(range(len(terms)), configured, zorder=0, **_CONFIGURED)
        # One wide interval must not flatten all the rest.
        top = 2 * max([*configured, *drawn["estimate"]])
        axes.set_ylim(0, min(axes.get_ylim()[1], top))
    else:
        axes.axhline(level, color=GREY, linewidth=0.6, linestyle=":")
