"""Accuracy against what was planted."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl
from matplotlib.axes import Axes

from leaklens.report.figures import style
from leaklens.report.figures.style import PAGE_WIDTH, Palette

_FACTORS = {
    "frequency": "Different documents with the pair",
    "distance": "Distance (characters)",
    "duplicates": "Copies of each document",
}
_NOTE = (
    "Each pair got its frequency, distance and copies by lot, so these are causes. Each panel "
    "averages over the other two. The labels of the pairs at “never” occur as often, but never in "
    "one document. Bars are 95% intervals."
)


def draw_planted(
    files: Sequence[Path], points: pl.DataFrame, palette: Palette, note: str | None
) -> None:
    """`points` has a row for each kind, prompt, series, factor and level."""
    rows = points.select("kind", "prompt").unique(maintain_order=True).rows()
    with style.drawing(
        files,
        points.with_columns(corpus_note=pl.lit(note, pl.String)),
        title="What frequency, distance and duplicates cause",
        size=(PAGE_WIDTH, 0.9 + 1.6 * len(rows)),
        note=f"{_NOTE} {note or ''}",
    ) as figure:
        grid = figure.subplots(len(rows), 3, sharey=True, squeeze=False, width_ratios=(3, 3, 2))
        series = palette.by_size(points["series"])
        for (kind, prompt), panels in zip(rows, grid, strict=True):
            own = points.filter(kind=kind, prompt=prompt)
            own = own.rename({"accuracy_low": "low", "accuracy_high": "high"})
            for factor, axes in zip(_FACTORS, panels, strict=True):
                _draw_factor(axes, own, factor, series, palette)
            panels[0].set_title(f"{kind}, prompt {prompt}", loc="left")
        for axes in grid[:, 0]:
            style.show_percent(axes, "Accuracy")
        for label, axes in zip(_FACTORS.values(), grid[-1], strict=True):
            axes.set_xlabel(label)
        style.add_legend(figure, {palette.label(name): palette.line(name) for name in series})


def _draw_factor(
    axes: Axes, points: pl.DataFrame, factor: str, series: Sequence[str], palette: Palette
) -> None:
    levelled = points.filter(factor=factor)
    levels = sorted(set(levelled["level"]))
    apart = points.filter(pl.col("level").is_null()) if factor == "distance" else points.clear()
    place = pl.col("level").replace_strict(levels, range(len(levels)), default=len(levels))
    for index, name in enumerate(series):
        nudge = (index - (len(series) - 1) / 2) * 0.2 / len(series)  # Bars would hide each other.
        for part in (levelled, apart):
            own = part.filter(series=name).with_columns(place=place.cast(pl.Float64) + nudge)
            style.draw_curve(axes, own, "place", "accuracy", palette.line(name))
    labels = [*map(str, levels), *(["never"] if len(apart) else [])]
    axes.set_xticks(range(len(labels)), labels)
    axes.set_xlim(-0.4, max(len(labels), 1) - 0.6)
