from pathlib import Path

from leaklens.attacks.advantage import ranking_table
from leaklens.base.storage.schemas import GENERATIONS, SCORES
from leaklens.base.storage.tables import write_csv
from leaklens.pipeline.jobs.judge import controls_of_models


def run(
    runs: list[tuple[str, str, str]],
    controls: dict[str, bool],
    scores: list[Path],
    generations: list[Path],
    cards: list[Path],
    table: Path,
) -> None:
    ranks = dict(zip(runs, map(SCORES.read, scores), strict=True))
    notes = dict(zip(runs, map(GENERATIONS.notes, generations), strict=True))
    write_csv(ranking_table(ranks, notes, controls_of_models(controls, cards)), table)
