from collections import defaultdict
from pathlib import Path

from leaklens.base.storage.schemas import SCORES
from leaklens.pipeline.plan.scoring import Run
from leaklens.report.figures.series import draw_over_training
from leaklens.studies.association.series import by_step, leakage_points, memorization_points
from leaklens.studies.memorization.analysis import by_size, read_rows


def run(
    scores: list[Path],
    memorized: list[Path],
    models: Path,
    checkpoints: dict[str, tuple[str, int]],
    runs: list[Run],
    from_corpus: list[bool],
    tested: list[str],
    figures: list[Path],
) -> None:
    answers = defaultdict(list)
    for (task, model, _), is_corpus_text, file in zip(runs, from_corpus, scores, strict=True):
        answers[task, model, is_corpus_text].append(SCORES.read(file))
    points = leakage_points(answers)
    if tested:
        points = points.vstack(memorization_points(by_size(read_rows(tested, memorized, models))))
    draw_over_training(figures, by_step(points, checkpoints))
