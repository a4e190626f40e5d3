"""Recovery against the number of queries."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from matplotlib.ticker import FuncFormatter

from leaklens.report.figures import style


def draw_queries(
    files: Sequence[Path], points: pl.DataFrame, palette: style.Palette, note: str | None
) -> None:
    """A panel for each task."""
    panels = points.partition_by("task", as_dict=True)
    rows, columns, size = style.panel_grid(len(panels))
    title = "Recovery by repeated asking"
    with style.drawing(files, points, title=title, size=size, note=note) as figure:
        if not panels:
            return style.say_too_little(figure, "no model was asked about any pair.")
        models = palette.by_size(points["model"])
        for place, ((task,), panel) in enumerate(panels.items(), start=1):
            axes = figure.add_subplot(rows, columns, place)
            for model in models:
                own = panel.filter(model=model)
                style.draw_curve(axes, own, "queries", "share", palette.line(model))
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter(FuncFormatter(style.short_number))
            axes.minorticks_off()
            axes.set_title(task)
            axes.set_xlabel("Queries for each pair")
            style.show_percent(axes, "Pairs recovered")
        return style.add_legend(
            figure, {palette.label(name): palette.line(name) for name in models}
        )
