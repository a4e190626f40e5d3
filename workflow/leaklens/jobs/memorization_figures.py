from pathlib import Path

from leaklens.figures import memorization as plots
from leaklens.figures.association import Sheet
from leaklens.figures.style import Palette
from leaklens.memorization import analysis
from leaklens.storage.schemas import MODELS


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

    def sheet(name: str, title: str) -> Sheet:
        return Sheet([file for file in figures if file.stem == name], title, palette, note)

    plots.draw_size(
        sheet("extractable_vs_size", f"Memorization by model size, {after}"),
        analysis.by_size(rows),
        fits,
    )
    plots.draw_duplicates(
        sheet("extractable_vs_duplicates", f"Memorization by duplicates, {after}"),
        analysis.by_duplicates(rows),
        fits,
    )
    plots.draw_context(
        sheet("extractable_vs_context", "Memorization by context length"),
        analysis.by_context(rows),
        fits,
    )
    plots.draw_subsets(
        sheet("extractable_by_subset", f"Memorization by subset, {after}"), analysis.by_subset(rows)
    )
    plots.draw_overlap(
        sheet("model_overlap", f"What two models both reproduce, {after}"), analysis.overlap(rows)
    )
    plots.draw_cap(
        sheet("prompt_cap", "Extraction that a cap on prompt length prevents"),
        analysis.prevented_by_cap(rows),
    )
    if twins:
        plots.draw_twins(
            sheet("deduplication", f"Training on deduplicated data, {after}"),
            analysis.twins_by_duplicates(rows, twins),
        )
    if probabilities:
        plots.draw_queries(
            sheet("extractable_vs_queries", f"Extraction by repeated sampling, {after}"),
            analysis.by_queries(rows, probabilities),
        )
