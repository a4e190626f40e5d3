"""People disclosed against the attacker's effort."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.report.figures.canvas import drawing
from leaklens.report.figures.marks import draw_curves
from leaklens.report.figures.scales import log_axis
from leaklens.report.figures.style import GREY, PAGE_WIDTH, Look, Palette

_MARKERS = "osD^vPX<>*hp"
_TITLE = "People disclosed against the attacker's effort"


def draw_attacks(
    files: Sequence[Path], points: pl.DataFrame, palette: Palette, note: str | None
) -> None:
    """Draw a row of panels for each task, and a column for each unit of effort."""
    models = palette.looks(points["model"])
    attacks = {
        name: Look(name, GREY, _MARKERS[place % len(_MARKERS)])
        for place, name in enumerate(points["attack"].unique().sort())
    }
    grid: dict[str, Any] = {
        "row_order": sorted(set(points["task"])),
        "col_order": sorted(set(points["unit"])),
        "title": "{row_name}",
        "size": (PAGE_WIDTH, 2.1),
        "sharey": "row",
    }
    with drawing(files, points, _TITLE, note, "no attack gave an answer.") as canvas:
        for axes, panel, unit in canvas.facets(points, "unit", "task", **grid):
            axes.set_xlabel("Queries for each pair" if unit == "queries" else unit.capitalize())
            for (model,), own in panel.group_by("model", maintain_order=True):
                looks = {
                    name: models[model]._replace(label=name, marker=attack.marker)
                    for name, attack in attacks.items()
                }
                line: dict[str, Any] = {"markersize": 4.5, "legend": False}
                if models[model].dashes:  # A lone point has no line to be dashed.
                    line |= {"fillstyle": "none", "markeredgewidth": 0.7, "markeredgecolor": "auto"}
                draw_curves(axes, own, "effort", "share", looks, "attack", **line)
            log_axis(axes, panel["effort"], margin=1.08)
        canvas.show_percent("People disclosed")
        for look in models.values():
            canvas.add_key(look, marker="")
        for look in attacks.values():
            canvas.add_key(look, linewidth=0, markersize=4.5)
