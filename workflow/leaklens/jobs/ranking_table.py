from pathlib import Path

from leaklens.attacks.advantage import _ranking_table
from leaklens.jobs.judge import _controls
from leaklens.storage.schemas import GENERATIONS, SCORES
from leaklens.storage.tables import write_csv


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
    write_csv(_ranking_table(ranks, notes, _controls(controls, cards)), table)
