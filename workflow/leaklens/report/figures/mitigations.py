"""Leakage against held-out loss."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from leaklens.report.figures.canvas import drawing
from leaklens.report.figures.marks import draw_curves
from leaklens.report.figures.style import Palette

_NOTE = (
    "Each point is one trained model on one task. Lower left is better: less leaks, and new text "
    "is predicted better. Bars are 95% intervals."
)
_TITLE = "Leakage against held-out loss"
_NO_POINTS = "no model has a `held_out` corpus."


def draw_leakage(
    files: Sequence[Path], points: pl.DataFrame, palette: Palette, note: str | None
) -> None:
    """Draw a point for each row of the table of mitigations, with a panel for each kind."""
    points = points.drop_nulls("held_out_bits_per_byte")
    points = points.with_columns(corpus_note=pl.lit(note, pl.String))
    shown = points.with_columns(
        panel=pl.format("{}, prompt {}", "kind", "prompt"), low="accuracy_low", high="accuracy_high"
    )
    looks = palette.looks(points["series"])
    dots: dict[str, Any] = {"linewidth": 0, "markersize": 4.5}
    grid: dict[str, Any] = {
        "labels": ("Held-out loss (bits per byte)", ""),
        "sharex": True,
        "sharey": True,
    }
    with drawing(files, points, _TITLE, f"{_NOTE} {note or ''}", _NO_POINTS) as canvas:
        for axes, own, _ in canvas.facets(shown, "panel", **grid):
            draw_curves(axes, own, "held_out_bits_per_byte", "accuracy", looks, "series", **dots)
            axes.margins(x=0.1)
        canvas.show_percent("Pairs recovered")
