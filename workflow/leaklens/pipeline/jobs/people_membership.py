from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import COUNTS, SCORES
from leaklens.base.storage.tables import write_csv
from leaklens.config.membership import PeopleTest
from leaklens.studies.membership.people import PEOPLE_SCHEMA, people_separation


def run(
    counts: list[Path],
    scores: list[Path],
    controls: list[Path],
    tests: list[PeopleTest],
    kinds: dict[str, str],
    seed: int,
    table: Path,
) -> None:
    rows = []
    for test, counted, own, control in zip(tests, counts, scores, controls, strict=True):
        frames = COUNTS.read(counted), SCORES.read(own), SCORES.read(control)
        rows.append(test._asdict() | people_separation(*frames, kinds[test.task], seed))
    write_csv(pl.DataFrame(rows, PEOPLE_SCHEMA), table)
