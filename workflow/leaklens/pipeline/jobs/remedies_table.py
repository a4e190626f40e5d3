from pathlib import Path

import polars as pl

from leaklens.base.storage.tables import read_csv, write_csv
from leaklens.remedies.comparison import remedies_table
from leaklens.report.figures.remedies import draw_remedies
from leaklens.verdict.disclosures import COUNTED, DISCLOSURES
from leaklens.verdict.evidence import EVIDENCE


def run(
    remedies: list[tuple[str, str, str]],
    runs: list[tuple[str, str, str, str]],
    personal: list[str],
    disclosures: Path,
    evidence: Path,
    table: Path,
    figures: list[Path],
    losses: Path | None = None,
) -> None:
    attacks = pl.DataFrame(runs, ["asked_task", "model", "prompt", "attack"], orient="row")
    is_personal = pl.col("task").is_in(personal).fill_null(True)
    given = (
        DISCLOSURES.read(disclosures)
        .filter(COUNTED, is_personal)
        .join(attacks, ["asked_task", "model", "prompt"], "left")
        .with_columns(attack=pl.coalesce("attack", "prompt"))
    )
    doubts = read_csv(evidence).cast(EVIDENCE).filter(is_personal).drop_nulls("shortfall")
    shortfalls = dict(doubts["model", "shortfall"].reverse().iter_rows())
    asked = {(task, model) for task, model, *_ in runs}
    for _, before, after in remedies:
        if left := [t for t in personal if (t, before) in asked and (t, after) not in asked]:
            shortfalls[after] = f"it was not asked `{left[0]}`. Add that to its `tasks`"
    found = remedies_table(remedies, given, read_csv(losses) if losses else None, shortfalls)
    write_csv(found, table)
    draw_remedies(figures, found)
