"""Whether the probabilities of the risk list come true on pairs held out."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from matplotlib.ticker import PercentFormatter

from leaklens.report.figures.style import (
    COLUMN_WIDTH,
    GREY,
    add_legend,
    colour,
    draw_curve,
    drawing,
    say_too_little,
    show_percent,
)


def draw_reliability(files: Sequence[Path], points: pl.DataFrame, note: str | None) -> None:
    title = "Risk predicted for held-out pairs"
    with drawing(files, points, title=title, size=(COLUMN_WIDTH, 3.6), note=note) as figure:
        if points.is_empty():
            say_too_little(figure, "no task has enough recovered pairs for a calibration.")
            return
        axes, entries = figure.subplots(), {}
        curves = points.partition_by("task", "model", as_dict=True)
        for place, ((task, model), curve) in enumerate(curves.items()):
            entries[f"{task}, {model}"] = line = {"color": colour(place), "marker": "o"}
            draw_curve(axes, curve, "predicted", "observed", line)
        top = min(1.0, 1.05 * max([*points["predicted"], *points["high"]]))
        axes.plot([0, top], [0, top], color=GREY, linewidth=0.6, linestyle=":")
        axes.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted probability (%)")
        axes.xaxis.set_major_formatter(PercentFormatter(1, symbol=""))
        show_percent(axes, "Recovered")
        add_legend(figure, entries)
