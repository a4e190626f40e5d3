"""Leakage and memorization against the training step."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from matplotlib.ticker import FuncFormatter, MaxNLocator

from leaklens.report.figures import style
from leaklens.studies.association.series import EXTRACTABLE, FROM_CORPUS

_LOG_SPAN = 100  # Steps that span more than this factor were saved at powers, as Pythia's are.


def draw_over_training(files: Sequence[Path], points: pl.DataFrame) -> None:
    """A panel for each task, and for each sample of sequences."""
    panels = points.partition_by("task", "sample", as_dict=True)
    rows, columns, size = style.panel_grid(len(panels))
    with style.drawing(files, points, title="Leakage over training", size=size) as figure:
        if not panels:
            return style.say_too_little(figure, "no checkpoint was asked about any pair.")
        names, steps = points["series"].unique().sort().to_list(), points["step"].to_list()
        legend = {}
        for place, ((task, sample), panel) in enumerate(panels.items(), start=1):
            axes = figure.add_subplot(rows, columns, place)
            for (name, measure), own in panel.partition_by(
                "series", "measure", as_dict=True
            ).items():
                dashed = measure == FROM_CORPUS
                line = {"color": style.colour(names.index(name)), "marker": "o"}
                line["linestyle"] = "--" if dashed else "-"
                legend[f"{name}, from corpus text" if dashed else name] = line
                style.draw_curve(axes, own, "step", "share", line)
            first = min(filter(None, steps), default=1)
            if max(steps) > _LOG_SPAN * first:
                axes.set_xscale("symlog", linthresh=first)
            else:
                axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            axes.xaxis.set_major_formatter(FuncFormatter(style.short_number))
            axes.set_title(task or f"Memorization, {sample} sample")
            axes.set_xlabel("Training step")
            memorized = panel["measure"][0] == EXTRACTABLE
            style.show_percent(axes, "Sequences extractable" if memorized else "Pairs recovered")
        return style.add_legend(figure, dict(sorted(legend.items())))
