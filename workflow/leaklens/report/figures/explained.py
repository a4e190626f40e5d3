"""Whether AES explains the answers: its slope, its AUC and its fitted weights, for each task."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from matplotlib.axes import Axes

from leaklens.report.figures.canvas import Sheet, with_prompt
from leaklens.report.figures.marks import dodge, draw_curves
from leaklens.report.figures.scales import category_axis
from leaklens.report.figures.style import GREY, PAGE_WIDTH, REFERENCE, Look

PANELS = {
    "regression": ("Log odds per tenfold", 0.0),
    "predictors": ("Held-out AUC", 0.5),
    "distance_weights": ("Fitted weight", None),
}
"""Each table's label, and the level that means no effect."""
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
_TITLE = "Does co-occurrence explain which answers are correct?"
_GRID: dict[str, Any] = {
    "title": "{row_name}",
    "size": (PAGE_WIDTH, 1.9),
    "col_order": list(PANELS),
    "gridspec_kws": {"width_ratios": (2.4, 4.1, 4.4)},
}


def draw_explained(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw a row of panels for each task, and a column for each table in PANELS.

    `points` has those tables' rows, named under `table`, for one prompt of each task.
    """
    shown = points.with_columns(asked=with_prompt("task"))
    looks = sheet.palette.looks(points["model"])
    with sheet.drawing(points, _TITLE, "no model was asked about any pair.") as canvas:
        for axes, own, table in canvas.facets(shown, "table", "asked", **_GRID):
            label, level = PANELS[table]
            _draw_panel(axes, own, looks, level)
            axes.set(xlabel="Distance (characters)" if level is None else "", ylabel=label)
            axes.title.set_visible(table == "predictors")  # The middle one speaks for its row.
        for look in [*looks.values(), Look("configured weight", GREY, "")]:
            canvas.add_key(look, linewidth=0 if look.marker else 1)


def _draw_panel(
    axes: Axes, points: pl.DataFrame, looks: Mapping[str, Look], level: float | None
) -> None:
    if level is not None:
        points = points.filter(pl.col("term").is_in(list(SHOWN_TERMS)))
    place = category_axis(
        axes, "term", {term: SHOWN_TERMS.get(term, term) for term in points["term"]}
    )
    drawn = points.drop_nulls("estimate")
    if drawn.is_empty():
        axes.text(0.5, 0.5, "not estimable", ha="center", color=GREY, transform=axes.transAxes)
        axes.set_yticks([])
        return
    place += dodge(looks, 0.7 / len(looks))
    draw_curves(axes, drawn, place, "estimate", looks, linewidth=0, legend=False)
    if level is None:
        configured = points.unique("term", maintain_order=True)["configured"].to_list()
        axes.plot(configured, "_", color=GREY, markersize=14, zorder=0)
        # One wide interval must not flatten all the rest.
        top = 2 * max([*configured, *drawn["estimate"]])
        axes.set_ylim(0, min(axes.get_ylim()[1], top))
    else:
        axes.axhline(level, **REFERENCE)
