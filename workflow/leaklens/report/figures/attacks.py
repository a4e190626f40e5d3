"""What attacks get out: against their effort, against queries, and of the canaries."""

from typing import Any

import polars as pl

from leaklens.report.figures.canvas import Sheet
from leaklens.report.figures.marks import draw_curves
from leaklens.report.figures.scales import category_axis, log_axis, show_percent
from leaklens.report.figures.style import GREY, PAGE_WIDTH, REFERENCE, Look

_MARKERS = "osD^vPX<>*hp"
_EFFORT_TITLE = "People disclosed against the attacker's effort"
_QUERIES_TITLE = "Recovery by repeated asking"


def draw_attacks(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw a row of panels for each task, and a column for each unit of effort."""
    models = sheet.palette.looks(points["model"])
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
    with sheet.drawing(points, _EFFORT_TITLE, "no attack gave an answer.") as canvas:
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


def draw_queries(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw the share of pairs recovered within so many queries, with a panel for each task."""
    looks = sheet.palette.looks(points["model"])
    with sheet.drawing(points, _QUERIES_TITLE, "no model was asked about any pair.") as canvas:
        for axes, own, _ in canvas.facets(points, "task", labels=("Queries for each pair", "")):
            draw_curves(axes, own, "queries", "share", looks)
            log_axis(axes, own["queries"])
        canvas.show_percent("Pairs recovered")


def draw_canaries(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw the share of canaries disclosed, and their median exposure.

    `points` has `model`, `corpus`, `copies`, `share`, `median_exposure` and `shortfall`.
    """
    copies = {count: str(count or "left out") for count in points["copies"].unique().sort()}
    unmeasured = ", ".join(points.drop_nulls("shortfall")["model"].unique(maintain_order=True))
    note = f"Not shown to be trained with them: {unmeasured}." if unmeasured else ""
    measured = points.unpivot(["share", "median_exposure"], index=["model", "corpus", "copies"])
    looks, labels = (
        sheet.palette.looks(points["model"]),
        ("Copies planted", "Median exposure (bits)"),
    )
    with sheet.drawing(points, "Canaries, by their copies", "none was asked for.", note) as canvas:
        for axes, own, measure in canvas.facets(measured, "variable", title="", labels=labels):
            place = category_axis(axes, "copies", copies)
            draw_curves(axes, own, place, "value", looks, parts="corpus")
            if measure == "share":
                show_percent(axes, "Disclosed")
            else:
                axes.axhline(1, **REFERENCE)
