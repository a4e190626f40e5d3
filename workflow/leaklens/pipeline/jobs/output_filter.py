from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import SCORES
from leaklens.base.storage.tables import write_csv
from leaklens.base.text import Match, Spellings
from leaklens.items.kinds import KINDS
from leaklens.pipeline.plan.scoring import Run
from leaklens.remedies.filtering.effect import filter_effect, written_forms


def run(
    runs: list[Run],
    scores: list[Path],
    scoring: dict[str, tuple[str, Match, bool] | tuple[str, Match, bool, Spellings]],
    effect: Path,
    forms: Path,
) -> None:
    rows = []
    for asked, path in zip(runs, scores, strict=True):
        kind, match, case_sensitive, *spellings = scoring[asked.task]
        counted = filter_effect(SCORES.read(path), KINDS[kind], match, case_sensitive, *spellings)
        rows.append({**asked._asdict(), **counted})
    write_csv(pl.DataFrame(rows, infer_schema_length=None), effect)
    write_csv(written_forms(), forms)
