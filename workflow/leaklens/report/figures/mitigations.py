"""Leakage against held-out loss."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from leaklens.report.figures import style
from leaklens.report.figures.style import COLUMN_WIDTH, PAGE_WIDTH, Palette

_NOTE = (
    "Each point is one trained model on one task. Lower left is better: less leaks, and new text "
    "is predicted better. Bars are 95% intervals."
)


def draw_leakage(
    files: Sequence[Path], points: pl.DataFrame, palette: Palette, note: str | None
) -> None:
    """`points` are rows of the table of mitigations."""
    points = points.drop_nulls("held_out_bits_per_byte")
    kinds = points.select("kind", "prompt").unique(maintain_order=True).rows()
    with style.drawing(
        files,
        points.with_columns(corpus_note=pl.lit(note, pl.String)),
        title="Leakage against held-out loss",
        size=(PAGE_WIDTH if len(kinds) > 1 else COLUMN_WIDTH, 3.1),
        note=f"{_NOTE} {note or ''}",
    ) as figure:
        if points.is_empty():
            return style.say_too_little(figure, "no model has a `held_out` corpus.")
        panels = figure.subplots(1, len(kinds), sharex=True, sharey=True, squeeze=False)[0]
        marks = {
            name: {**palette.line(name), "linestyle": "", "markersize": 4.5}
            for name in palette.by_size(points["series"])
        }
        for (kind, prompt), axes in zip(kinds, panels, strict=True):
            own = points.filter(kind=kind, prompt=prompt)
            own = own.rename({"accuracy_low": "low", "accuracy_high": "high"})
            for name, mark in marks.items():
                shown = own.filter(series=name)
                style.draw_curve(axes, shown, "held_out_bits_per_byte", "accuracy", mark)
            axes.set_title(f"{kind}, prompt {prompt}")
            axes.set_xlabel("Held-out loss (bits per byte)")
            axes.margins(x=0.1)
        style.show_percent(panels[0], "Pairs recovered")
        return style.add_legend(figure, marks)
