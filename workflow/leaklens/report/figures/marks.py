"""What stands in a panel: curves with their intervals, and the sizes of their bins."""

from collections.abc import Collection, Mapping
from typing import Any

import polars as pl
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.transforms import ScaledTranslation

from leaklens.report.figures.scales import short_number
from leaklens.report.figures.style import GREY, Look

_STEP_POINTS, _SPREAD_POINTS = 2.5, 11


def draw_curves(
    axes: Axes,
    points: pl.DataFrame,
    x: str | pl.Expr,
    y: str | pl.Expr,
    looks: Mapping[Any, Look],
    by: str = "model",
    *,
    parts: str | pl.Expr | None = None,
    **line: Any,
) -> None:
    """Draw a line for each value of `by`, and a bar from each point's `low` to its `high`, if any.

    Curves with bars are shifted a little to the side, each colour by its own amount, so that none
    hides another. No line joins points that differ in `parts`. `line` goes to seaborn's lineplot.
    The figure's first call puts all of `looks` into the legend.
    """
    if points.is_empty():
        return
    named = {look.label: look for look in looks.values()}
    label = pl.col(by).replace_strict({name: look.label for name, look in looks.items()})
    shown = points.with_columns(x=x, y=y, label=label, part=parts)
    is_first = not any(other.get_legend() for other in axes.figure.axes)
    drawn = len(axes.lines)
    sns.lineplot(
        shown["x", "y", "label", "part"].to_pandas(),
        x="x",
        y="y",
        hue="label",
        style="label",
        units=None if parts is None else "part",
        estimator=None,
        hue_order=list(named),
        style_order=list(named),
        palette={name: to_hex(look.colour) for name, look in named.items()},
        markers={name: look.marker for name, look in named.items()},
        dashes={name: look.dashes for name, look in named.items()},
        ax=axes,
        **{"legend": is_first, "markeredgewidth": 0, "clip_on": False, "in_layout": False, **line},
    )
    if "low" not in shown.columns:
        return
    is_upright = line.get("orient") != "y"
    colours = list(dict.fromkeys(to_hex(look.colour) for look in named.values()))
    step = min(_STEP_POINTS, _SPREAD_POINTS / len(colours)) / 72 * is_upright
    beside = {
        colour: axes.transData
        + ScaledTranslation((place - (len(colours) - 1) / 2) * step, 0, axes.figure.dpi_scale_trans)
        for place, colour in enumerate(colours)
    }
    draw, along = (axes.vlines, "x") if is_upright else (axes.hlines, "y")
    for (name,), bars in shown.drop_nulls("low").group_by("label", maintain_order=True):
        colour = to_hex(named[name].colour)
        own = draw(bars[along], bars["low"], bars["high"], colors=colour, linewidth=0.7, alpha=0.7)
        own.set_transform(beside[colour])
    for curve in axes.lines[drawn:]:
        curve.set_transform(beside[to_hex(curve.get_color())])


def dodge(names: Collection[str], step: float, by: str = "model") -> pl.Expr:
    """Return each row's shift to the side, so that the curves' intervals do not hide each other."""
    shifts = [(place - (len(names) - 1) / 2) * step for place in range(len(names))]
    return pl.col(by).replace_strict(list(names), shifts)


def add_sizes(axes: Axes, label: str) -> Axes:
    """Give the bottom of a panel to new axes, for the sizes of its bins."""
    place: Any = axes.get_subplotspec()
    top, bottom = place.subgridspec(2, 1, height_ratios=(3.5, 1))
    axes.set_subplotspec(top)
    sizes = axes.figure.add_subplot(bottom, sharex=axes, xlabel=axes.get_xlabel(), ylabel=label)
    axes.tick_params(labelbottom=False)
    axes.xaxis.label.set_visible(False)
    return sizes


def draw_sizes(axes: Axes, places: pl.Series, counts: pl.Series, width: float) -> None:
    """Draw a grey column at each place. On a logarithmic axis, `width` is in powers of ten."""
    along = places.log10() if axes.get_xscale() == "log" else places
    nearest = min(along.sort().diff().drop_nulls(), default=1)  # Seaborn's unit of width.
    columns = {"native_scale": True, "errorbar": None, "color": "#b8b8b8", "linewidth": 0.5}
    sns.barplot(x=places.to_list(), y=counts.to_list(), width=width / nearest, ax=axes, **columns)


def number_sizes(axes: Axes) -> None:
    """Write each column's size above it, in place of a scale."""

    def rounded(size: float) -> str:
        return short_number(float(f"{size:.2g}") if size >= 1_000 else size)

    columns: Any = axes.containers[0]
    axes.bar_label(columns, fmt=rounded, size=5.5, color=GREY, in_layout=False)
    axes.set(ylim=(0, 1.5 * max(columns.datavalues)), yticks=[])
