"""How well each score tells members from non-members: the ROC curves, and by duplicate count."""

import polars as pl
from matplotlib.ticker import FuncFormatter, NullFormatter

from leaklens.report.figures.canvas import Sheet
from leaklens.report.figures.marks import draw_curves
from leaklens.report.figures.scales import log_axis, percent
from leaklens.report.figures.style import DASHED, REFERENCE, Look, Palette, colour
from leaklens.studies.membership import SCORE_NAMES
from leaklens.verdict import BLIND

_SCORES = {name: Look(name, colour(place)) for place, name in enumerate(SCORE_NAMES)}
_SCORES[BLIND] = Look(BLIND, "black", dashes=DASHED)
_NO_POINTS = "no document was scored."


def draw_roc(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw each score's ROC curve on logarithmic axes, with a panel for each model."""
    rates = points["false_positive_rate"]
    lowest = min([*rates.filter(rates > 0), 0.01]) / 1.5
    # A logarithmic axis has no zero, so that lies just outside.
    x, y = (pl.col(f"{name}_positive_rate").clip(lowest / 1.1) for name in ("false", "true"))
    labels, looks = ("False positives (%)", "True positives (%)"), _looks(points)
    with sheet.drawing(points, "Members told from non-members", _NO_POINTS) as canvas:
        for axes, own, _ in canvas.facets(_by_model(points, sheet.palette), "model", labels=labels):
            draw_curves(axes, own, x, y, looks, "score", markersize=0, clip_on=True)
            axes.plot([lowest, 1], [lowest, 1], label="chance", **REFERENCE)
            axes.set(xscale="log", yscale="log", xlim=(lowest, 1.1), ylim=(lowest, 1.1))
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter(FuncFormatter(percent))
                axis.set_minor_formatter(NullFormatter())


def draw_by_duplicates(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw each score's AUC against the members' number of copies, with a panel for each model."""
    shown = _by_model(points, sheet.palette).with_columns(low="auc_low", high="auc_high")
    labels, looks = ("Copies in the corpus, at least", "AUC"), _looks(points)
    with sheet.drawing(points, "Membership against duplicates", _NO_POINTS) as canvas:
        for axes, own, _ in canvas.facets(shown, "model", labels=labels, ylim=(0, 1.02)):
            draw_curves(axes, own, "fewest_duplicates", "auc", looks, "score")
            axes.axhline(0.5, label="chance", **REFERENCE)
            log_axis(axes, points["fewest_duplicates"], margin=1.5)


def _looks(points: pl.DataFrame) -> dict[str, Look]:
    return {name: look for name, look in _SCORES.items() if name in points["score"]}


def _by_model(points: pl.DataFrame, palette: Palette) -> pl.DataFrame:
    """The points with each model under its label, smallest model first."""
    labels = {name: look.label for name, look in palette.looks(points["model"]).items()}
    ordered = points.sort(pl.col("model").cast(pl.Enum(list(labels))), maintain_order=True)
    return ordered.with_columns(pl.col("model").replace(labels))
