"""The axes' scales: percentages, logarithms and categories."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

_MOST_TICKS = 6


def percent(share: float, _position: object = None) -> str:
    """Write 0.25 as 25. It also serves as a tick formatter."""
    return f"{100 * share:.3g}"


def short_number(value: float, _position: object = None) -> str:
    """Write 1500 as 1.5k. As a tick formatter it needs no mathtext, unlike matplotlib's own."""
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


def show_percent(axes: Axes, label: str) -> None:
    """Show the y axis as a percentage, from zero. Call it once all is drawn."""
    axes.set(ylabel=f"{label} (%)", ylim=(0, min(max(axes.get_ylim()[1], 0.01), 1.02)))
    axes.yaxis.set_major_formatter(FuncFormatter(percent))


def log_axis(axes: Axes, values: pl.Series, margin: float = 1.15, *, rounded: bool = False) -> None:
    """Make the x axis logarithmic, with its ticks at the values or else at round numbers."""
    distinct = sorted(set(values.filter(values > 0))) or [1]
    low, high = distinct[0] / margin, distinct[-1] * margin
    axes.set(xscale="log", xlim=(low, high))
    axes.set_xticks(_round_numbers(low, high) or distinct if rounded else _spread(distinct))
    axes.xaxis.minorticks_off()
    axes.xaxis.set_major_formatter(FuncFormatter(short_number))


def category_axis(axes: Axes, column: str, labels: Mapping[Any, str]) -> pl.Expr:
    """Space these values of a column evenly along the x axis, and return each row's place."""
    axes.set_xticks(range(len(labels)), labels.values())
    axes.set_xlim(-0.5, max(len(labels), 1) - 0.5)
    return pl.col(column).replace_strict(list(labels), range(len(labels)), return_dtype=pl.Float64)


def _spread(values: list[float]) -> list[float]:
    """Those of the values whose labels would not touch."""
    gap = (values[-1] / values[0]) ** (1 / (_MOST_TICKS + 1))
    kept = values[:1]
    for value in values[1:]:
        if value >= kept[-1] * gap:
            kept.append(value)
    return kept


def _round_numbers(low: float, high: float) -> list[float]:
    starts = (1, 2, 5) if high / low < 10**3 else (1,)
    numbers = (start * 10.0**power for power in range(-1, 14) for start in starts)
    return [number for number in numbers if low <= number <= high]
