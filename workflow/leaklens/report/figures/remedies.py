"""People disclosed against held-out loss, before and after each remedy."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
import seaborn as sns
from matplotlib.ticker import MaxNLocator

from leaklens.report.figures.canvas import drawing
from leaklens.report.figures.marks import draw_curves
from leaklens.report.figures.style import GREY, Look, colour

_NOTE = "A ring is the model before. Lower left is better: fewer people, and a lower loss."
_NO_POINTS = "the config names no `held_out` corpus."
_RING: dict[str, Any] = {
    "color": "white",
    "edgecolor": GREY,
    "linewidth": 0.9,
    "zorder": 3,
    "clip_on": False,
}


def draw_remedies(files: Sequence[Path], remedies: pl.DataFrame) -> None:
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
    with drawing(files, points, "Remedies and their cost", _NOTE, _NO_POINTS) as canvas:
        for axes, both, _ in canvas.facets(
            pl.concat([before, after]), labels=labels, size=(None, 2.6)
        ):
            draw_curves(axes, both, "loss", "people", looks, "name", parts="index")
            sns.scatterplot(before.to_pandas(), x="loss", y="people", s=20, ax=axes, **_RING)
            axes.set_ylim(bottom=0)
            axes.yaxis.set_major_locator(MaxNLocator(integer=True))
