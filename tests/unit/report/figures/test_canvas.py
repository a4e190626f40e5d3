"""What a figure shows is what its frame holds, in each model's own colour."""

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from pypdf import PdfReader

from leaklens.base import InputError
from leaklens.config import Figures
from leaklens.report.figures.attacks import draw_attacks, draw_queries
from leaklens.report.figures.canvas import Sheet
from leaklens.report.figures.latex import latex_figure
from leaklens.report.figures.marks import add_sizes, draw_curves, draw_sizes
from leaklens.report.figures.style import Palette, themed

MODELS = pl.DataFrame({"model": ["small", "$large$", "base"], "control": [False, False, True]})
PALETTE = Palette(MODELS)
POINTS = pl.DataFrame(
    {
        "task": ["b", "b", "b", "{a}"],
        "model": ["$large$", "$large$", "base", "small"],
        "queries": [4, 1, 1, 1],
        "share": [0.5, 0.25, 0.0, 0.1],
        "low": [0.55, 0.2, 0.0, None],  # An estimate may lie outside its interval.
        "high": [0.7, 0.3, 0.1, None],
    }
)


def drawn(points, looks, note="", **options):
    with Sheet([]).drawing(points, "title", note=note) as canvas:
        for axes, own, _ in canvas.facets(points, "task", labels=("x", "y")):
            draw_curves(axes, own, "queries", "share", looks, **options)
    return canvas


def curves_of(axes):
    return [line for line in axes.lines if len(line.get_xdata())]


def test_points_and_intervals_are_drawn_as_given():
    first, second = (panel.axes for panel in drawn(POINTS, PALETTE.looks(MODELS["model"])).panels)
    assert (first.get_title(), second.get_title()) == ("b", "{a}")
    assert [line.get_xydata().tolist() for line in curves_of(first)] == [
        [[1, 0.25], [4, 0.5]],
        [[1, 0]],
    ]
    assert [bar.tolist() for own in first.collections for bar in own.get_segments()] == [
        [[4, 0.55], [4, 0.7]],
        [[1, 0.2], [1, 0.3]],
        [[1, 0], [1, 0.1]],
    ]
    assert not second.collections


def test_equal_models_and_their_intervals_stand_side_by_side():
    points = POINTS.head(3).with_columns(queries=1, share=0.25, model=MODELS["model"])
    (panel,) = drawn(points, PALETTE.looks(MODELS["model"])).panels
    curves, bars = (
        [
            one.get_transform().transform((1, 0.25))[0] * 72 / panel.axes.figure.dpi
            for one in artists
        ]
        for artists in (curves_of(panel.axes), panel.axes.collections)
    )
    assert curves == bars and np.diff(curves) == pytest.approx(2.5)


def test_the_paper_style_moves_the_words_into_a_caption_and_obeys_the_users_style(tmp_path):
    (own := tmp_path / "own.mplstyle").write_text(
        "font.family: DejaVu Serif\naxes.prop_cycle: cycler(color=['r', 'g'])\ntext.usetex: True"
    )
    files = [tmp_path / f"recovery_vs_queries.{suffix}" for suffix in ("pdf", "png")]
    style = Figures(style="paper", matplotlib=str(own))
    draw_queries(Sheet(files, PALETTE, r"50% of \input{x}", style=style), POINTS)
    (page,) = PdfReader(files[0]).pages
    assert float(page.mediabox.width) / 72 == pytest.approx(3.4) and not page.images
    assert "$large$" in page.extract_text() and "50%" not in page.extract_text()
    assert b"DejaVuSerif" in files[0].read_bytes() and b"1 0 0 RG" in page.get_contents().get_data()
    tex = latex_figure(files[1], tmp_path)
    assert "{recovery_vs_queries.pdf}" in tex and r"50\% of \textbackslash{}input\{x\}" in tex
    with pytest.raises(InputError, match=r"figures\.matplotlib.*ggplot"):
        draw_queries(Sheet(files, PALETTE, style=Figures(matplotlib="gplot")), POINTS)


def test_points_at_one_place_are_not_averaged_and_parts_are_not_joined():
    points = POINTS.head(2).with_columns(queries=1, corpus=pl.Series(["one", "other"]))
    (panel,) = drawn(points, PALETTE.looks(["$large$"]), parts="corpus").panels
    assert [line.get_ydata().tolist() for line in curves_of(panel.axes)] == [[0.5], [0.25]]


def test_a_model_looks_the_same_whoever_else_is_drawn():
    def look(points):
        canvas = drawn(points, PALETTE.looks(points["model"]))
        line = curves_of(canvas.panels[0].axes)[-1]
        return to_hex(line.get_color()), line.get_marker(), line.get_linestyle()

    base = PALETTE.looks(["base"])["base"]
    with themed(None):
        expected = to_hex(base.colour), base.marker, "--"
    assert look(POINTS) == look(POINTS.filter(model="base")) == expected


def test_the_legend_has_the_models_of_every_panel_by_size():
    (legend,) = drawn(POINTS, PALETTE.looks(POINTS["model"])).figure.legends
    assert [text.get_text() for text in legend.texts] == ["small", "$large$", "base (control)"]


@pytest.mark.parametrize("count", [1, 5, 21])
def test_the_legend_the_note_and_the_axes_do_not_overlap(count):
    names = [f"a model with a long name {number}" for number in range(count)]
    looks = Palette(pl.DataFrame({"model": names, "control": False})).looks(names)
    points = POINTS.head(1).with_columns(model=pl.lit(names[0]))
    figure = drawn(points, looks, "a long note " * 20).figure
    note = next(text for text in figure.texts if "note" in text.get_text())
    legend = figure.legends[0].get_window_extent()
    assert note.get_window_extent().y1 <= legend.y0
    assert legend.y1 <= figure.axes[0].get_tightbbox().y0


def test_a_column_keeps_its_width_where_bins_are_missing():
    with Sheet([]).drawing(POINTS, "title") as canvas:
        sizes = add_sizes(canvas.facets(POINTS)[0].axes, "Pairs")
        draw_sizes(sizes, pl.Series([0.25, 1.75]), pl.Series([30, 4]), 0.5)
    columns = [(bar.get_x(), bar.get_width(), bar.get_height()) for bar in sizes.patches]
    assert columns == [pytest.approx((0, 0.5, 30)), pytest.approx((1.5, 0.5, 4))]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("rows", "said"), [(4, ["$large$", "{a}", "Заметка"]), (0, ["Too little data"])]
)
def test_words_stay_text_and_no_figure_stays_open(tmp_path, rows, said):
    draw_queries(Sheet([tmp_path / "figure.pdf"], PALETTE, "Заметка 住所"), POINTS.head(rows))
    text = PdfReader(tmp_path / "figure.pdf").pages[0].extract_text()
    assert all(words in text for words in said)
    assert not pyplot.get_fignums()


def test_a_grid_of_panels_gives_the_same_bytes_each_time(tmp_path):
    points = POINTS.join(pl.DataFrame({"unit": ["queries", "roundings", "steps"]}), how="cross")
    points = points.with_columns(attack=pl.lit("samples"), effort="queries")
    files = [tmp_path / f"{run}.pdf" for run in range(3)]
    for file in files:
        draw_attacks(Sheet([file], PALETTE), points)
    assert len({file.read_bytes() for file in files}) == 1
