from pathlib import Path
from typing import Any

from leaklens.base.storage.files import copy_file
from leaklens.base.storage.schemas import MODELS
from leaklens.report.figures import association as draw
from leaklens.report.figures.style import Palette
from leaklens.studies.association import curves
from leaklens.studies.association.observations import observations


def run(
    task: str,
    prompt: str,
    counts: Path,
    scores: list[Path],
    reference: list[Path],
    models: Path,
    names: list[str],
    thresholds: list[int],
    min_bin: int,
    seed: int,
    note: str | None,
    figures: list[Path],
) -> dict[str, Any]:
    palette, rows = Palette(MODELS.read(models)), observations(counts, scores, names)
    levels = observations(counts, reference, names) if reference else rows.clear()
    left_out: dict[str, int] = {}
    for variant, subtitle, keep in draw.VARIANTS:
        kept, kept_levels = rows.filter(keep), levels.filter(keep)
        # Where no prompt holds its answer the twin is the same figure, and drawing is slow.
        same = variant and len(kept) == len(rows) and len(kept_levels) == len(levels)
        for name, (compute, drawer) in draw.TASK_FIGURES.items():
            files = [file for file in figures if file.stem == name + variant]
            if same:
                left_out[name + variant] = left_out[name]
                for file in files:
                    copy_file(file.with_stem(name), file)
            else:
                points = compute(kept, thresholds, min_bin)
                left_out[name + variant] = points.left_out
                sheet = draw.Sheet(files, f"{task}, prompt {prompt}{subtitle}", palette, note)
                drawer(sheet, curves.with_reference(points, kept_levels))
    return {"min_bin": min_bin, "pairs_in_small_bins": left_out}
