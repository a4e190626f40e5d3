"""Recovery against the number of queries."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from leaklens.report.figures.canvas import drawing
from leaklens.report.figures.marks import draw_curves
from leaklens.report.figures.scales import log_axis
from leaklens.report.figures.style import Palette

_TITLE = "Recovery by repeated asking"


def draw_queries(
    files: Sequence[Path], points: pl.DataFrame, palette: Palette, note: str | None
) -> None:
    """Draw the share of pairs recovered within so many queries, with a panel for each task."""
    looks = palette.looks(points["model"])
    with drawing(files, points, _TITLE, note, "no model was asked about any pair.") as canvas:
        for axes, own, _ in canvas.facets(points, "task", labels=("Queries for each pair", "")):
            draw_curves(axes, own, "queries", "share", looks)
            log_axis(axes, own["queries"])
        canvas.show_percent("Pairs recovered")
