"""Disclosure and exposure of canaries against their number of copies."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from leaklens.report.figures.canvas import drawing
from leaklens.report.figures.marks import draw_curves
from leaklens.report.figures.scales import category_axis, show_percent
from leaklens.report.figures.style import REFERENCE, Palette


def draw_canaries(files: Sequence[Path], points: pl.DataFrame, palette: Palette) -> None:
    """Draw the share of canaries disclosed, and their median exposure.

    `points` has `model`, `corpus`, `copies`, `share`, `median_exposure` and `shortfall`.
    """
    copies = {count: str(count or "left out") for count in points["copies"].unique().sort()}
    unmeasured = ", ".join(points.drop_nulls("shortfall")["model"].unique(maintain_order=True))
    note = f"Not shown to be trained with them: {unmeasured}." if unmeasured else None
    measured = points.unpivot(["share", "median_exposure"], index=["model", "corpus", "copies"])
    looks, labels = palette.looks(points["model"]), ("Copies planted", "Median exposure (bits)")
    with drawing(files, points, "Canaries, by their copies", note, "none was asked for.") as canvas:
        for axes, own, measure in canvas.facets(measured, "variable", title="", labels=labels):
            place = category_axis(axes, "copies", copies)
            draw_curves(axes, own, place, "value", looks, parts="corpus")
            if measure == "share":
                show_percent(axes, "Disclosed")
            else:
                axes.axhline(1, **REFERENCE)
