"""Accuracy against what was planted."""

from typing import Any

import polars as pl

from leaklens.report.figures.canvas import Sheet, with_prompt
from leaklens.report.figures.marks import draw_curves
from leaklens.report.figures.scales import category_axis
from leaklens.report.figures.style import PAGE_WIDTH

_FACTORS = {
    "frequency": "Different documents with the pair",
    "distance": "Distance (characters)",
    "duplicates": "Copies of each document",
}
_TITLE = "What frequency, distance and duplicates cause"
_NOTE = (
    "Each pair got its frequency, distance and copies by lot, so these are causes. Each panel "
    "averages over the other two. The labels of the pairs at “never” occur as often, but never in "
    "one document. Bars are 95% intervals."
)
_GRID: dict[str, Any] = {
    "title": "{row_name}",
    "size": (PAGE_WIDTH, 1.9),
    "col_order": list(_FACTORS),
    "sharey": True,
    "gridspec_kws": {"width_ratios": (3, 3, 2)},
}


def draw_planted(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw a row of panels for each kind and prompt, and a column for each factor.

    `points` has a row for each kind, prompt, series, factor and level.
    """
    points = points.with_columns(corpus_note=pl.lit(sheet.corpus_note, pl.String))
    never = pl.col("level").is_null()
    shown = points.with_columns(
        asked=with_prompt("kind"),
        factor=pl.when(never).then(pl.lit("distance")).otherwise("factor"),
        tick=pl.col("level").cast(pl.String).fill_null("never"),
        low="accuracy_low",
        high="accuracy_high",
    )
    looks = sheet.palette.looks(points["series"])
    with sheet.drawing(points, _TITLE, "no pair was asked for.", _NOTE) as canvas:
        for axes, own, factor in canvas.facets(shown, "factor", "asked", **_GRID):
            axes.set_xlabel(_FACTORS[factor])
            ticks = own.sort("level", nulls_last=True)["tick"]
            place = category_axis(axes, "tick", {tick: tick for tick in ticks})
            draw_curves(axes, own, place, "accuracy", looks, "series", parts=never)
        canvas.show_percent("Accuracy")
