"""The theme that all figures share, and the colour and marker of each model."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import polars as pl
import seaborn as sns
from matplotlib import style
from matplotlib.rcsetup import cycler

from leaklens.base import InputError, suggest

COLUMN_WIDTH, PAGE_WIDTH = 3.4, 7.0
"""In inches, so that text is as large in print as it is here."""
GREY = "#595959"
DASHED, DOTTED = (3.7, 1.6), (1, 1.65)
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": ":", "zorder": 1}
"""The line of what chance, or a perfect prediction, would give."""

_LIGHT, _DARK = (sns.color_palette(name).as_hex() for name in ("colorblind", "dark"))
# Without the pale ones, and without a second orange.
_COLOURS: list[str] = [
    *_LIGHT[:3],
    _DARK[3],
    _LIGHT[4],
    _LIGHT[9],
    _DARK[0],
    _DARK[6],
    _DARK[7],
    _DARK[9],
]

THEME: dict[Any, Any] = {
    **sns.axes_style("ticks", {"axes.spines.top": False, "axes.spines.right": False}),
    **sns.plotting_context("paper", font_scale=8 / 9.6),
    "font.sans-serif": ["DejaVu Sans"],  # It comes with matplotlib, so every machine draws alike.
    "axes.linewidth": 0.8,
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize", "legend.fontsize"), 7),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 3.5),
    "axes.titley": 1.0,  # Finding a title's height by itself measures the ticks once more.
    "figure.titlesize": 8.5,
    "legend.columnspacing": 1.2,
    "legend.frameon": False,
    "legend.handlelength": 2.6,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "axes.prop_cycle": cycler(color=_COLOURS),
}
_NEEDED: dict[Any, Any] = {
    "text.parse_math": False,  # A name with $ in it stays text,
    "text.usetex": False,  # and none is run as TeX.
    "figure.constrained_layout.use": False,
    "figure.autolayout": False,
}

_MARKERS = "osD^vPX"


class Look(NamedTuple):
    """How one curve is drawn, and what the legend calls it."""

    label: str
    colour: str
    marker: str = "o"
    dashes: tuple[float, ...] = ()


@contextmanager
def themed(own_style: str | None) -> Iterator[None]:
    """Draw in our theme, under the user's matplotlibrc and then under the study's own style."""
    usual, own = matplotlib.rcParamsDefault, matplotlib.rcParamsOrig
    changed = {key: own[key] for key in THEME if own[key] != usual[key]}
    with matplotlib.rc_context(THEME | changed):
        try:
            style.use(str(Path(own_style).expanduser()) if own_style else [])
        except OSError:
            raise InputError(
                f"figures.matplotlib: `{own_style}` is no file, and no style of matplotlib. "
                f"{suggest(str(own_style), style.available)}"
            ) from None
        matplotlib.rcParams.update(_NEEDED)
        yield


def colour(place: int) -> str:
    """Return the colour at this place of the cycle in force. After the last they repeat."""
    return f"C{place}"


class Palette:
    """One colour and marker for each model, the same in every figure of a study."""

    def __init__(self, models: pl.DataFrame | None = None) -> None:
        """`models` is a MODELS frame. A figure that has no curve for a model needs none."""
        self._looks = {}
        rows = [] if models is None else models["model", "control"].rows()
        for place, (model, is_control) in enumerate(rows):
            look = Look(model, colour(place), _MARKERS[place % len(_MARKERS)])
            if is_control:
                look = look._replace(label=f"{model} (control)", dashes=DASHED)
            self._looks[model] = look

    def by_size(self, models: Iterable[str]) -> list[str]:
        """Return these models, each once, smallest first."""
        return list(self.looks(models))

    def looks(self, models: Iterable[str], told: Mapping[str, str] = {}) -> dict[str, Look]:
        """Return these models' looks, smallest model first. `told` adds to a model's label."""
        wanted = set(models)
        looks = {model: look for model, look in self._looks.items() if model in wanted}
        for model in told.keys() & wanted:
            looks[model] = looks[model]._replace(label=f"{looks[model].label}: {told[model]}")
        return looks
