"""People disclosed against held-out loss, before and after each remedy."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.ticker import MaxNLocator

from leaklens.report.figures import style

_NOTE = "A ring is the model before. Lower left is better: fewer people, and a lower loss."


def draw_remedies(files: Sequence[Path], remedies: pl.DataFrame) -> None:
    """`remedies` is tables/remedies.csv."""
    points = remedies.drop_nulls(["bits_per_byte_before", "bits_per_byte_after"])
    size = (style.COLUMN_WIDTH, 3.0 + 0.14 * len(points))
    with style.drawing(
        files, points, title="Remedies and their cost", size=size, note=_NOTE
    ) as figure:
        if points.is_empty():
            return style.say_too_little(figure, "the config names no `held_out` corpus.")
        axes, entries = figure.subplots(), {}
        for place, row in enumerate(points.rows(named=True)):
            losses = row["bits_per_byte_before"], row["bits_per_byte_after"]
            people = row["people_before"], row["people_after"]
            line: dict[str, Any] = {"color": style.colour(place), "marker": "o"}
            axes.plot(losses, people, markevery=[1], clip_on=False, **line)
            axes.plot(losses[0], people[0], "o", color=style.GREY, markerfacecolor="w", zorder=3)
            entries[f"{row['after']} ({row['remedy']})"] = line
        axes.set(xlabel="Held-out loss (bits per byte)", ylabel="People disclosed", ylim=(0, None))
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        return style.add_legend(figure, entries)
