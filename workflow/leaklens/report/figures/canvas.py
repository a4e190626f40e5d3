"""A figure's panels, title, legend and note, and writing it as PNG, PDF and CSV."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import matplotlib
import numpy as np
import polars as pl
import seaborn as sns
from fontTools.subset import Options
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine

from leaklens.base.storage import replacing, write_csv
from leaklens.config import Figures
from leaklens.report.figures.scales import show_percent
from leaklens.report.figures.style import COLUMN_WIDTH, GREY, PAGE_WIDTH, Look, Palette, themed

matplotlib.use("agg")  # Seaborn's grids go through pyplot, which would otherwise look for a screen.

_WIDTHS = (COLUMN_WIDTH, 0.9 * PAGE_WIDTH, PAGE_WIDTH)
"""Of a figure with one column of panels, two, and more."""
_TITLE_INCHES, _LEGEND_ROW_INCHES, _NOTE_LINE_INCHES = 0.4, 0.155, 0.125
_MOST_STACKED, _PAPER_HEIGHT = 3, 0.75


class Panel(NamedTuple):
    """One facet: its axes, its rows of the frame, and the value that its column stands for."""

    axes: Axes
    points: pl.DataFrame
    column: Any


def with_prompt(column: str) -> pl.Expr:
    """Name a panel by a column, and by its prompt where that is not the default one."""
    named = pl.format("{}, prompt {}", column, "prompt")
    return pl.when(pl.col("prompt") == "default").then(column).otherwise(named)


class _Grid(sns.FacetGrid):  # type: ignore[misc]
    def tight_layout(self) -> Self:
        """Do nothing. Laying out is the slow part, so it is done once, when all is drawn."""
        return self


class Canvas:
    """A figure in the making. Its legend lists every line that was drawn with a label."""

    def __init__(self, *, for_paper: bool = False, is_shown: bool = True) -> None:
        """One that is not shown gives no panels, so nothing is drawn."""
        self._for_paper, self._is_shown = for_paper, is_shown
        self.figure: Figure | None = None
        self.panels: list[Panel] = []

    def facets(
        self,
        points: pl.DataFrame,
        col: str | None = None,
        row: str | None = None,
        *,
        title: str = "{col_name}",
        size: tuple[float | None, float] = (None, 2.5),
        labels: tuple[str, str] = ("", ""),
        **options: Any,
    ) -> list[Panel]:
        """Make a panel for each value of `col` and `row`, or none if there are no points.

        A point without a value stands in every panel. `size` is the figure's width, by default
        one that suits its columns, and a panel's height. `options` go to seaborn's FacetGrid.
        """
        if points.is_empty() or not self._is_shown:
            return []
        names = [name for name in (row, col) if name]
        keys = points.select(names).drop_nulls().unique(maintain_order=True)
        options = {"sharex": False, "sharey": False, "despine": False, **options}
        if col and not row:
            count = len(options.get("col_order", keys))
            options["col_wrap"] = min(count, options.get("col_wrap", 2 if count == 4 else 3))
            if self._for_paper:
                options["col_wrap"] = 1 if count <= _MOST_STACKED else 2
        grid = _Grid(keys.to_pandas(), row=row, col=col, **options)
        grid.set_titles(title).set(xlabel=labels[0], ylabel=labels[1])
        self.figure = grid.figure
        rows, columns = grid.axes.flat[0].get_gridspec().get_geometry()
        width = size[0] or _WIDTHS[min(columns, len(_WIDTHS)) - 1]
        height = _TITLE_INCHES + rows * size[1]
        if self._for_paper and not (row and columns > 2):
            width, height = COLUMN_WIDTH, rows * size[1] * (_PAPER_HEIGHT if rows > 1 else 0.9)
        grid.figure.set_size_inches(width, height)
        for key, axes in (grid.axes_dict or {None: grid.ax}).items():
            values, own = key if row else (key,), points
            for name, value in zip(names, values, strict=False):
                own = own.filter(pl.col(name).fill_null(value) == value)
            self.panels.append(Panel(axes, own, values[-1]))
        return self.panels

    def show_percent(self, label: str) -> None:
        """Show each panel's shares as percentages. Call it once all is drawn."""
        for panel in self.panels:
            show_percent(panel.axes, label)

    def add_key(self, look: Look, **line: Any) -> None:
        """Add an entry to the legend that stands for no one curve."""
        line = {"color": look.colour, "marker": look.marker, "dashes": look.dashes, **line}
        for panel in self.panels[-1:]:
            panel.axes.plot([], [], label=look.label, markeredgewidth=0, **line)


@dataclass(frozen=True)
class Sheet:
    """Where a figure goes, and what the study adds to it."""

    files: Sequence[Path]
    """Its .png and .pdf, and the .csv of its points."""
    palette: Palette = field(default_factory=Palette)
    corpus_note: str | None = None
    about: str = ""
    """Words for its title, such as its task and prompt."""
    style: Figures = field(default_factory=Figures)

    def only(self, stem: str, about: str) -> Self:
        """Return the sheet for one of several figures whose files this one has."""
        return replace(self, files=[file for file in self.files if file.stem == stem], about=about)

    def noted(self, points: pl.DataFrame) -> pl.DataFrame:
        """Add the corpus's note to the points as a column, if there is one."""
        note = self.corpus_note
        return points.with_columns(corpus_note=pl.lit(note)) if note else points

    @contextmanager
    def drawing(
        self, points: pl.DataFrame, title: str, if_empty: str = "", note: str = ""
    ) -> Iterator[Canvas]:
        """Give a canvas to draw `points` on, and then write both to the files.

        A canvas that got no panel says `if_empty`, the reason why there is too little data.
        """
        pictures = [path for path in self.files if path.suffix != ".csv"]
        for_paper, note = self.style.style == "paper", f"{note} {self.corpus_note or ''}".strip()
        is_shown = bool(pictures) or not self.files  # `verify` wants the points alone.
        canvas = Canvas(for_paper=for_paper, is_shown=is_shown)
        with themed(self.style.matplotlib if pictures else None), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            try:
                yield canvas
                if is_shown:
                    figure = canvas.figure or _too_little(if_empty)
                    _lay_out(figure, *(("", "") if for_paper else (title, note)))
                    for path in pictures:
                        _save(figure, path, title, note)
                for path in set(self.files) - set(pictures):
                    write_csv(points, path)
            finally:
                if canvas.figure:
                    pyplot.close(canvas.figure)


def _save(figure: Figure, path: Path, title: str, note: str) -> None:
    # Without a date, equal figures are equal files.
    said = (
        {"CreationDate": None, "Subject": note} if path.suffix == ".pdf" else {"Description": note}
    )
    with replacing(path) as partial, _without_layout_tables():
        figure.savefig(partial, format=path.suffix[1:], dpi=200, metadata={"Title": title, **said})


@contextmanager
def _without_layout_tables() -> Iterator[None]:
    """Leave a font's rules for placing glyphs out of a PDF, which places each glyph itself.

    Cutting those rules down is most of a PDF's cost, and matplotlib has no setting for it.
    """
    usual = Options._drop_tables_default
    Options._drop_tables_default = [*usual, "GDEF", "GPOS", "GSUB", "MATH", "kern"]
    try:
        yield
    finally:
        Options._drop_tables_default = usual


def _too_little(reason: str) -> Figure:
    figure = Figure(figsize=(COLUMN_WIDTH, 2.0))
    lines = textwrap.fill(f"Too little data to draw: {reason}", 45)
    figure.text(0.5, 0.6, lines, ha="center", va="center", color=GREY)
    return figure


def _lay_out(figure: Figure, title: str, note: str) -> None:
    """Put the title above the panels. The figure grows to hold the legend and the note below."""
    width, height = figure.get_size_inches()
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
        if own := axes.get_legend():
            own.remove()
    scale = FontProperties(size=matplotlib.rcParams["legend.fontsize"]).get_size_in_points() / 7
    columns = max(1, int(width / scale / (0.55 + 0.056 * max(map(len, entries), default=0))))
    lines = textwrap.wrap(note, round(width * 19))
    note_inches = len(lines) * _NOTE_LINE_INCHES
    below = note_inches + math.ceil(len(entries) / columns) * scale * _LEGEND_ROW_INCHES + 0.1
    total = height + below
    figure.set_size_inches(width, total)
    figure.set_dpi(200)
    if title:
        figure.suptitle(textwrap.fill(title, round(width * 15)))
    figure.text(0.01, 0.03 / total, "\n".join(lines), va="bottom", size=6.5, color=GREY)
    if entries:
        place = (0.5, note_inches / total)
        figure.legend(
            entries.values(), entries, loc="lower center", bbox_to_anchor=place, ncols=columns
        )
    if figure.axes:
        ConstrainedLayoutEngine(rect=(0, below / total, 1, height / total)).execute(figure)
    for axes in figure.axes:
        # The solver's last digits differ from run to run, and would show in a PDF's bytes.
        bounds = np.array(axes.get_position(original=True).bounds, np.float32)
        axes.set_position(bounds.tolist())
