"""People disclosed against the attacker's effort."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from matplotlib.ticker import FuncFormatter

from leaklens.report.figures import style

_MARKERS = "osD^vPX<>*hp"


def draw_attacks(
    files: Sequence[Path], points: pl.DataFrame, palette: style.Palette, note: str | None
) -> None:
    """A row of panels for each task, and a column for each unit of effort."""
    tasks, units = (points[name].unique().sort().to_list() for name in ("task", "unit"))
    size = (style.PAGE_WIDTH, 1.2 + 2.0 * max(len(tasks), 1))
    title = "People disclosed against the attacker's effort"
    with style.drawing(files, points, title=title, size=size, note=note) as figure:
        if points.is_empty():
            return style.say_too_little(figure, "no attack gave an answer.")
        markers = dict(zip(points["attack"].unique().sort(), _MARKERS * 9, strict=False))
        grid = figure.subplots(len(tasks), len(units), sharey="row", squeeze=False)
        for task, row in zip(tasks, grid, strict=True):
            for unit, axes in zip(units, row, strict=True):
                panel = points.filter(task=task, unit=unit)
                for (model, attack), own in panel.group_by("model", "attack", maintain_order=True):
                    line = palette.line(model) | {"marker": markers[attack], "markersize": 4.5}
                    if line["linestyle"] != "-":  # A lone point has no line to be dashed.
                        line |= {"markerfacecolor": "none", "markeredgewidth": 0.7}
                    style.draw_curve(axes, own, "effort", "share", line)
                axes.set_xscale("log")
                axes.set_xticks(_ticks(panel["effort"]))
                axes.xaxis.set_major_formatter(FuncFormatter(style.short_number))
                axes.minorticks_off()
                axes.set_title(task)
                axes.set_xlabel("Queries for each pair" if unit == "queries" else unit.capitalize())
            style.show_percent(row[0], "People disclosed")
        models = {
            palette.label(name): palette.line(name) | {"marker": ""}
            for name in palette.by_size(points["model"])
        }
        look = {"color": style.GREY, "linestyle": "", "markersize": 4.5}
        attacks = {name: look | {"marker": marker} for name, marker in markers.items()}
        return style.add_legend(figure, models | attacks)


def _ticks(efforts: pl.Series) -> list[int]:
    ticks: list[int] = []
    for effort in efforts.unique().sort():
        ticks += [effort] * (not ticks or effort >= 2 * ticks[-1])
    return ticks
