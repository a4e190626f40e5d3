from pathlib import Path

from leaklens.base.storage.schemas import MODELS
from leaklens.report.figures.association import Sheet
from leaklens.report.figures.memorization import FIGURES, Measured
from leaklens.report.figures.style import Palette
from leaklens.studies.memorization import analysis


def run(
    by_model: list[Path],
    names: list[str],
    models: Path,
    twins: dict[str, str],
    probabilities: list[float],
    note: str | None,
    figures: list[Path],
    as_published: bool = True,
    earlier: list[str] | None = None,
) -> None:
    rows, palette = analysis.read_rows(names, by_model, models), Palette(MODELS.read(models))
    fits = analysis.fits(rows, [*twins.values(), *(earlier or [])], as_published=as_published)
    after = f"after {analysis.main_context(rows)} tokens of context"
    measured = Measured(rows, fits, twins, probabilities)
    for name, (title, draw) in FIGURES.items():
        if files := [file for file in figures if file.stem == name]:
            draw(Sheet(files, title.format(after=after), palette, note), measured)
