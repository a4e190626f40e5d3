import polars as pl
import pytest

from leaklens.config.memorization import Memorization
from leaklens.report.captions import MEMORIZATION_FAMILY, TASK_FAMILY, caption, declared_figures
from leaklens.report.figures import association, memorization
from leaklens.report.figures.canvas import Sheet
from leaklens.report.figures.style import Palette
from leaklens.studies.association import curves

ODD_NAME = r"$\frac{a}$ <b>"
ROWS = pl.DataFrame(
    {
        "model": ODD_NAME,
        "aes": [0.0, 0.5, 3.0],
        "cooc_10": [0, 1, 3],
        "correct": [False, True, True],
        "shuffled_correct": False,
        "log_probability": -1.0,
        "shuffled_log_probability": -2.0,
        "decoy_rank": 1,
    }
)
FIGURES = {
    "distance": (association.draw_distance, lambda rows: curves.by_distance(rows, [10])),
    "frequency": (association.draw_frequency, lambda rows: curves.by_frequency(rows, [10], 1)),
    "aes": (association.draw_aes, lambda rows: curves.by_bin(rows, pl.col("aes"), 1)),
    "likelihood": (association.draw_likelihood, lambda rows: curves.against_chance(rows, 1)),
}


def drawn(folder, name, rows):
    draw, compute = FIGURES[name]
    files = [folder / f"{name}.{suffix}" for suffix in ("png", "pdf", "csv")]
    palette = Palette(pl.DataFrame({"model": [ODD_NAME], "control": [False]}))
    sheet = Sheet(files, palette, "=not the $training$ data", ODD_NAME)
    draw(sheet, curves.with_reference(compute(rows), rows))
    return [file.read_bytes() for file in files]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("name", FIGURES)
@pytest.mark.parametrize("rows", [0, 1, 3])
def test_any_amount_of_data_gives_a_figure_and_its_numbers(tmp_path, name, rows):
    png, pdf, csv = drawn(tmp_path, name, ROWS.head(rows))
    assert png.startswith(b"\x89PNG") and pdf.startswith(b"%PDF") and csv.startswith(b"model,")
    assert (b"'=not the" in csv) == (rows > (name == "distance"))


def test_the_figures_that_captions_declare_are_those_that_are_drawn():
    assert declared_figures(TASK_FAMILY).keys() == association.TASK_FIGURES.keys()
    declared = declared_figures(MEMORIZATION_FAMILY)
    assert declared.keys() == memorization.memorization_drawers(ROWS, ROWS, {}, []).keys()
    assert {needs for _, needs in declared.values()} - {None} < Memorization.model_fields.keys()
    assert caption("accuracy_vs_aes").startswith("Accuracy by the association easiness score")


def test_equal_data_gives_equal_files(tmp_path):
    assert drawn(tmp_path / "a", "aes", ROWS) == drawn(tmp_path / "b", "aes", ROWS)
