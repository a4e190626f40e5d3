"""Leakage and memorization against the training step."""

import polars as pl
from matplotlib.ticker import FuncFormatter, MaxNLocator

from leaklens.report.figures.canvas import Sheet
from leaklens.report.figures.marks import draw_curves
from leaklens.report.figures.scales import short_number, show_percent
from leaklens.report.figures.style import DASHED, Look, colour
from leaklens.studies.association import EXTRACTABLE, FROM_CORPUS

_LOG_SPAN = 100  # Steps that span more than this factor were saved at powers, as Pythia's are.
_NO_POINTS = "no checkpoint was asked about any pair."


def draw_over_training(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw a panel for each task, and for each sample of sequences."""
    from_corpus = pl.col("measure") == FROM_CORPUS
    shown = points.with_columns(
        panel=pl.coalesce("task", pl.format("Memorization, {} sample", "sample")),
        curve=pl.when(from_corpus)
        .then(pl.format("{}, from corpus text", "series"))
        .otherwise("series"),
    )
    runs = sorted(set(points["series"]))
    looks = {
        curve: Look(curve, colour(runs.index(run)), dashes=() if curve == run else DASHED)
        for curve, run in shown.select("curve", "series").unique().sort("curve").rows()
    }
    first = min(filter(None, points["step"]), default=1)
    with sheet.drawing(points, "Leakage over training", _NO_POINTS) as canvas:
        for axes, own, _ in canvas.facets(shown, "panel", labels=("Training step", "")):
            draw_curves(axes, own, "step", "share", looks, "curve")
            if max(points["step"]) > _LOG_SPAN * first:
                axes.set_xscale("symlog", linthresh=first)
            else:
                axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
            axes.xaxis.set_major_formatter(FuncFormatter(short_number))
            is_memorized = EXTRACTABLE in own["measure"]
            show_percent(axes, "Sequences extractable" if is_memorized else "Pairs recovered")
