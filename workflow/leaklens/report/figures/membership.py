"""How well each score tells members from non-members: the ROC curves, and by duplicate count."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter

from leaklens.report.figures import style
from leaklens.studies.membership.schemas import SCORE_NAMES
from leaklens.verdict.membership import BLIND

_COLUMNS = 3
_CHANCE: dict[str, Any] = {"color": style.GREY, "linestyle": ":", "linewidth": 0.8}


def draw_roc(
    files: Sequence[Path], points: pl.DataFrame, palette: style.Palette, note: str | None
) -> None:
    rates = points["false_positive_rate"]
    lowest = min(*rates.filter(rates > 0), 0.01) / 1.5

    def draw(axes: Axes, curves: dict[str, pl.DataFrame]) -> None:
        axes.plot([lowest, 1], [lowest, 1], **_CHANCE)
        for score, curve in curves.items():
            # A logarithmic axis has no zero, so that lies just outside.
            shown = curve.select(pl.col("^.*_rate$").clip(lowest / 1.1))
            axes.plot(*shown.get_columns(), **_line(score))
        axes.set(xscale="log", yscale="log", xlim=(lowest, 1.1), ylim=(lowest, 1.1))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(FuncFormatter(lambda rate, _: f"{100 * rate:g}"))
            axis.set_minor_formatter(NullFormatter())
        axes.set(xlabel="False positives (%)", ylabel="True positives (%)")

    _panels(files, points, palette, "Members told from non-members", note, draw)


def draw_by_duplicates(
    files: Sequence[Path], points: pl.DataFrame, palette: style.Palette, note: str | None
) -> None:
    starts = points["fewest_duplicates"].unique().sort().to_list()

    def draw(axes: Axes, curves: dict[str, pl.DataFrame]) -> None:
        axes.axhline(0.5, **_CHANCE)
        for place, (score, curve) in enumerate(curves.items()):
            side_by_side = 2 ** (0.06 * (place - (len(curves) - 1) / 2))
            shown = curve.select(
                "auc", x=pl.col("fewest_duplicates") * side_by_side, low="auc_low", high="auc_high"
            )
            style.draw_curve(axes, shown, "x", "auc", {**_line(score), "marker": "o"})
        axes.set(xscale="log", xlim=(starts[0] / 1.5, starts[-1] * 1.5), ylim=(0, 1.02))
        ticks = starts[:: len(starts) // 7 + 1]
        axes.set_xticks(ticks, [style.short_number(start) for start in ticks])
        axes.minorticks_off()
        axes.set(xlabel="Copies in the corpus, at least", ylabel="AUC")

    _panels(files, points, palette, "Membership against duplicates", note, draw)


def _line(score: str) -> dict[str, Any]:
    if score == BLIND:
        return {"color": "black", "linestyle": "--"}
    return {"color": style.colour(SCORE_NAMES.index(score))}


def _panels(
    files: Sequence[Path],
    points: pl.DataFrame,
    palette: style.Palette,
    title: str,
    note: str | None,
    draw: Callable[[Axes, dict[str, pl.DataFrame]], None],
) -> None:
    """One for each model, with a line for each score."""
    models = palette.by_size(points["model"])
    columns = min(len(models), _COLUMNS)
    rows = -(-len(models) // columns)
    size = (style.PAGE_WIDTH if columns > 1 else style.COLUMN_WIDTH, 0.9 + 2.3 * rows)
    with style.drawing(files, points, title=title, size=size, note=note) as figure:
        for place, model in enumerate(models, start=1):
            axes = figure.add_subplot(rows, columns, place)
            curves = points.filter(model=model).partition_by("score", as_dict=True)
            draw(axes, {str(score): curve for (score,), curve in curves.items()})
            axes.set_title(palette.label(model))
        lines = {score: _line(score) for score in SCORE_NAMES if score in points["score"]}
        style.add_legend(figure, {**lines, "chance": _CHANCE})
