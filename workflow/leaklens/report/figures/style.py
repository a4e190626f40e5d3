"""The look that all figures share, and writing one as PNG, PDF and CSV."""

import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import polars as pl
from fontTools.subset import Options
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from leaklens.base.storage.files import replacing
from leaklens.base.storage.tables import write_csv

COLUMN_WIDTH, PAGE_WIDTH = 3.4, 7.0
"""In inches, so that text is as large in print as it is here."""
GREY = "#595959"

# Okabe and Ito's colours, without their yellow, and then three of Paul Tol's.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000"),
    *("#882255", "#999933", "#332288"),
)
_MARKERS = "osD^vPX"
_NOTE_LINE_INCHES = 0.125
_STYLE: dict[Any, Any] = {
    **dict.fromkeys(("text.color", "axes.edgecolor", "axes.labelcolor"), ".15"),
    **dict.fromkeys(("xtick.color", "ytick.color"), ".15"),
    "axes.axisbelow": True,
    "lines.solid_capstyle": "round",
    "patch.edgecolor": "w",
    "patch.force_edgecolor": True,
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titley": 1.0,  # Finding a title's height by itself measures the ticks once more.
    "figure.titlesize": 8.5,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # A name with $ in it stays text.
}


def colour(place: int) -> str:
    return _COLOURS[place % len(_COLOURS)]


class Palette:
    """One colour and marker for each model, the same in every figure of a study."""

    def __init__(self, models: pl.DataFrame) -> None:
        """`models` is a MODELS frame."""
        self._places = {model: place for place, model in enumerate(models["model"])}
        self._controls = set(models.filter("control")["model"])

    def by_size(self, models: Iterable[str]) -> list[str]:
        return sorted(set(models), key=self._places.__getitem__)

    def line(self, model: str) -> dict[str, Any]:
        """Arguments for `plot`."""
        place = self._places[model]
        return {
            "color": colour(place),
            "marker": _MARKERS[place % len(_MARKERS)],
            "linestyle": "--" if model in self._controls else "-",
        }

    def label(self, model: str) -> str:
        return f"{model} (control)" if model in self._controls else model


@contextmanager
def drawing(
    files: Sequence[Path],
    points: pl.DataFrame,
    *,
    title: str,
    size: tuple[float, float] = (COLUMN_WIDTH, 3.0),
    note: str | None = None,
) -> Iterator[Figure]:
    """Give a figure to draw `points` on, and then write both to the .png, .pdf and .csv `files`."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        lines = textwrap.wrap(note or "", round(size[0] * 19))
        height = size[1] + len(lines) * _NOTE_LINE_INCHES
        layout = ConstrainedLayoutEngine(rect=(0, 1 - size[1] / height, 1, size[1] / height))
        figure = Figure(figsize=(size[0], height), dpi=200, layout=layout)
        FigureCanvasAgg(figure)
        figure.text(0.01, 0.03 / height, "\n".join(lines), va="bottom", size=6.5, color=GREY)
        figure.suptitle(textwrap.fill(title, round(size[0] * 15)))
        yield figure
        # Laying out is the slow part, so it is done once for both formats.
        if figure.axes:
            layout.execute(figure)
        figure.set_layout_engine(None)
        for axes in figure.axes:
            _fix_labels(axes)
        # Only now, because the layout makes no room for a legend that has an anchor.
        for legend in figure.legends:
            legend.set_bbox_to_anchor((0, 1 - size[1] / height, 1, size[1] / height))
        for path in files:
            if path.suffix == ".csv":
                write_csv(points, path)
                continue
            # Without a date, equal figures are equal files.
            metadata = {"CreationDate": None} if path.suffix == ".pdf" else {}
            with replacing(path) as partial, _without_layout_tables():
                figure.savefig(partial, format=path.suffix[1:], metadata=metadata)


def _fix_labels(axes: Axes) -> None:
    """Leave the axes' labels where the layout has them, or each format measures the ticks again."""
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_label_position() in ("bottom", "left"):
            axis.get_tightbbox()
            label = axis.label
            place = label.get_transform().transform(label.get_position())
            axis.set_label_coords(*axes.transAxes.inverted().transform(place))


@contextmanager
def _without_layout_tables() -> Iterator[None]:
    """A PDF places each glyph itself, yet cutting a font's rules for that is most of its cost."""
    usual = getattr(Options, "_drop_tables_default", [])
    Options._drop_tables_default = [*usual, "GDEF", "GPOS", "GSUB", "MATH", "kern"]
    try:
        yield
    finally:
        Options._drop_tables_default = usual


def panel_grid(panels: int) -> tuple[int, int, tuple[float, float]]:
    """Rows, columns and the figure's size."""
    columns = 2 if panels == 4 else max(min(panels, 3), 1)
    rows = max(-(-panels // columns), 1)
    return rows, columns, (PAGE_WIDTH if columns > 1 else COLUMN_WIDTH, 0.7 + 2.2 * rows)


def say_too_little(figure: Figure, reason: str) -> None:
    lines = textwrap.fill(f"Too little data to draw: {reason}", 45)
    figure.text(0.5, 0.5, lines, ha="center", va="center", color=GREY)


def draw_curve(axes: Axes, points: pl.DataFrame, x: str, y: str, line: Mapping[str, Any]) -> None:
    """A line through the points, with a bar from each one's `low` to its `high`."""
    if points.is_empty():
        return
    xs, ys = points[x].to_numpy(), points[y].to_numpy()
    look = {"markeredgewidth": 0, "clip_on": False, "in_layout": False, **line}
    order = xs.argsort(kind="stable")
    axes.plot(xs[order], ys[order], **look)
    # One broken line holds all the bars, which is several times as fast as `vlines`.
    ends = np.column_stack([points["low"].to_numpy(), points["high"].to_numpy(), ys * np.nan])
    look = {"color": line["color"], "linewidth": 0.7, "alpha": 0.7, "solid_capstyle": "butt"}
    axes.plot(xs.repeat(3), ends.ravel(), **look)


def add_legend(figure: Figure, entries: Mapping[str, Mapping[str, Any]]) -> None:
    """Below the axes, in as many columns as fit. `entries` has each label's line arguments."""
    longest = max(map(len, entries))
    figure.legend(
        [Line2D([], [], markeredgewidth=0, **line) for line in entries.values()],
        list(entries),
        loc="outside lower center",
        ncols=max(1, int(figure.get_figwidth() / (0.55 + 0.056 * longest))),
        columnspacing=1.2,
        handlelength=2.6,
    )


def show_percent(axes: Axes, label: str) -> None:
    """Call it once all is drawn."""
    axes.set_ylabel(f"{label} (%)")
    axes.set_ylim(0, min(max(axes.get_ylim()[1], 0.01), 1.02))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.3g}"))


def short_number(value: float, _position: object = None) -> str:
    """1500 as 1.5k. Also serves as a tick formatter, where matplotlib's own would need mathtext."""
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"
