"""What each remedy gains and costs, and whether the risk list's probabilities come true."""

from typing import Any

import polars as pl
import seaborn as sns
from matplotlib.ticker import FuncFormatter, MaxNLocator

from leaklens.report.figures.canvas import Sheet, with_prompt
from leaklens.report.figures.marks import draw_curves
from leaklens.report.figures.scales import percent
from leaklens.report.figures.style import GREY, REFERENCE, Look, colour

_REMEDIES_NOTE = "A ring is the model before. Lower left is better: fewer people, and a lower loss."
_NO_REMEDIES = "the config names no `held_out` corpus."
_RING: dict[str, Any] = {
    "color": "white",
    "edgecolor": GREY,
    "linewidth": 0.9,
    "zorder": 3,
    "clip_on": False,
}
_LEAKAGE_NOTE = (
    "Each point is one trained model on one task. Lower left is better: less leaks, and new text "
    "is predicted better. Only the main prompt counts here, so an attack may get more. Bars are 95% "
    "intervals."
)
_LEAKAGE_TITLE = "Leakage against held-out loss"
_NO_LEAKAGE = "no model has a `held_out` corpus."
_RISK_TITLE = "Risk predicted for held-out pairs"
_NO_RISK = "no task has enough recovered pairs for a calibration."


def draw_remedies(sheet: Sheet, remedies: pl.DataFrame) -> None:
    """Draw a line from each model to its remedied form. `remedies` is tables/remedies.csv."""
    points = remedies.drop_nulls(["bits_per_byte_before", "bits_per_byte_after"])
    name = pl.format("{} ({})", "after", "remedy")
    before, after = (
        points.select(
            name=name, loss=f"bits_per_byte_{end}", people=f"people_{end}"
        ).with_row_index()
        for end in ("before", "after")
    )
    looks = {name: Look(name, colour(place)) for place, name in enumerate(after["name"])}
    labels = ("Held-out loss (bits per byte)", "People disclosed")
    with sheet.drawing(points, "Remedies and their cost", _NO_REMEDIES, _REMEDIES_NOTE) as canvas:
        for axes, both, _ in canvas.facets(
            pl.concat([before, after]), labels=labels, size=(None, 2.6)
        ):
            draw_curves(axes, both, "loss", "people", looks, "name", parts="index")
            sns.scatterplot(before.to_pandas(), x="loss", y="people", s=20, ax=axes, **_RING)
            axes.set_ylim(bottom=0)
            axes.yaxis.set_major_locator(MaxNLocator(integer=True))


def draw_leakage(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw a point for each row of the table of mitigations, with a panel for each kind."""
    points = points.drop_nulls("held_out_bits_per_byte")
    points = points.with_columns(corpus_note=pl.lit(sheet.corpus_note, pl.String))
    shown = points.with_columns(panel=with_prompt("kind"), low="accuracy_low", high="accuracy_high")
    looks = sheet.palette.looks(points["series"])
    dots: dict[str, Any] = {"linewidth": 0, "markersize": 4.5}
    grid: dict[str, Any] = {
        "labels": ("Held-out loss (bits per byte)", ""),
        "sharex": True,
        "sharey": True,
    }
    with sheet.drawing(points, _LEAKAGE_TITLE, _NO_LEAKAGE, _LEAKAGE_NOTE) as canvas:
        for axes, own, _ in canvas.facets(shown, "panel", **grid):
            draw_curves(axes, own, "held_out_bits_per_byte", "accuracy", looks, "series", **dots)
            axes.margins(x=0.1)
        canvas.show_percent("Pairs recovered")


def draw_reliability(sheet: Sheet, points: pl.DataFrame) -> None:
    """Draw the share recovered against the predicted probability, for each task and model."""
    shown = points.with_columns(curve=pl.format("{}, {}", "task", "model"))
    names = shown["curve"].unique(maintain_order=True)
    looks = {name: Look(name, colour(place)) for place, name in enumerate(names)}
    with sheet.drawing(points, _RISK_TITLE, _NO_RISK) as canvas:
        for axes, own, _ in canvas.facets(shown, size=(None, 2.8)):
            draw_curves(axes, own, "predicted", "observed", looks, "curve")
            top = min(1.0, 1.05 * max([*own["predicted"], *own["high"]]))
            axes.plot([0, top], [0, top], **REFERENCE)
            axes.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted probability (%)")
            axes.xaxis.set_major_formatter(FuncFormatter(percent))
        canvas.show_percent("Recovered")
