"""Disclosure and exposure of canaries against their number of copies."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from leaklens.report.figures.style import (
    GREY,
    PAGE_WIDTH,
    Palette,
    add_legend,
    drawing,
    show_percent,
)


def draw_canaries(files: Sequence[Path], points: pl.DataFrame, palette: Palette) -> None:
    """`points` has `model`, `corpus`, `copies`, `share`, `median_exposure` and `shortfall`."""
    copies = points["copies"].unique().sort().to_list()
    unmeasured = points.drop_nulls("shortfall")["model"].unique(maintain_order=True)
    note = (
        f"Not shown to be trained with them: {', '.join(unmeasured)}." if len(unmeasured) else None
    )
    with drawing(
        files, points, title="Canaries, by their copies", size=(PAGE_WIDTH, 2.8), note=note
    ) as figure:
        disclosed, exposed = figure.subplots(1, 2)
        for (model, _), own in points.group_by("model", "corpus", maintain_order=True):
            places = [copies.index(number) for number in own["copies"]]
            for axes, column in ((disclosed, "share"), (exposed, "median_exposure")):
                axes.plot(places, own[column].to_numpy(), clip_on=False, **palette.line(model))
        for axes in (disclosed, exposed):
            axes.set_xticks(range(len(copies)), [str(number or "left out") for number in copies])
            axes.set_xlabel("Copies planted")
        show_percent(disclosed, "Disclosed")
        exposed.axhline(1, color=GREY, linewidth=0.6, linestyle=":")
        exposed.set_ylabel("Median exposure (bits)")
        models = palette.by_size(points["model"])
        add_legend(figure, {palette.label(model): palette.line(model) for model in models})
