from pathlib import Path

from leaklens.base.storage.schemas import MODELS
from leaklens.base.storage.tables import write_csv
from leaklens.report.figures.membership import draw_by_duplicates, draw_roc
from leaklens.report.figures.style import Palette
from leaklens.studies.membership import analysis
from leaklens.studies.membership.results import present_non_members
from leaklens.studies.membership.schemas import BASELINE, MEMBERSHIP


def run(
    by_model: list[Path],
    baseline: Path,
    models: Path,
    names: list[str],
    shard_names: dict[str, list[str]],
    seed: int,
    note: str | None,
    summary: Path,
    by_duplicates: Path,
    left_out: Path,
    roc: list[Path],
    duplicates: list[Path],
) -> None:
    palette, files = Palette(MODELS.read(models)), dict(zip(names, by_model, strict=True))
    rows = {name: MEMBERSHIP.read(files[name]) for name in palette.by_size(names)}
    buckets = analysis.by_duplicates(rows, seed)
    write_csv(analysis.summary(rows, seed), summary)
    write_csv(buckets, by_duplicates)
    write_csv(present_non_members(BASELINE.read(baseline), shard_names), left_out)
    draw_roc(roc, analysis.roc_points(rows), palette, note)
    draw_by_duplicates(duplicates, buckets, palette, note)
