from pathlib import Path
from typing import Any

from leaklens.mitigation.people import given_away
from leaklens.plan.scoring import Run
from leaklens.storage.schemas import PEOPLE, SCORES
from leaklens.storage.tables import write_csv


def run(
    scores: list[Path], people: Path, runs: list[Run], controls: list[str], table: Path
) -> dict[str, Any]:
    personal = set(PEOPLE.read(people, ["task"])["task"])
    answers = {
        tuple(asked): SCORES.read(path)
        for asked, path in zip(runs, scores, strict=True)
        if asked.task in personal and asked.model not in controls
    }
    rows = given_away(answers)
    write_csv(rows, table, private=True)
    return {"people": rows["name"].n_unique()}
