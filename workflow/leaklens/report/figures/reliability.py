"""Whether the probabilities of the risk list come true on pairs held out."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from matplotlib.ticker import FuncFormatter

from leaklens.report.figures.canvas import drawing
from leaklens.report.figures.marks import draw_curves
from leaklens.report.figures.scales import percent
from leaklens.report.figures.style import REFERENCE, Look, colour

_TITLE = "Risk predicted for held-out pairs"
_NO_POINTS = "no task has enough recovered pairs for a calibration."


def draw_reliability(files: Sequence[Path], points: pl.DataFrame, note: str | None) -> None:
    """Draw the share recovered against the predicted probability, for each task and model."""
    shown = points.with_columns(curve=pl.format("{}, {}", "task", "model"))
    names = shown["curve"].unique(maintain_order=True)
    looks = {name: Look(name, colour(place)) for place, name in enumerate(names)}
    with drawing(files, points, _TITLE, note, _NO_POINTS) as canvas:
        for axes, own, _ in canvas.facets(shown, size=(None, 2.8)):
            draw_curves(axes, own, "predicted", "observed", looks, "curve")
            top = min(1.0, 1.05 * max([*own["predicted"], *own["high"]]))
            axes.plot([0, top], [0, top], **REFERENCE)
            axes.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted probability (%)")
            axes.xaxis.set_major_formatter(FuncFormatter(percent))
        canvas.show_percent("Recovered")
