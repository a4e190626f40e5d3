from pathlib import Path

import polars as pl

from leaklens.studies.membership.blind import blind_baseline
from leaklens.studies.membership.schemas import BASELINE, COPIES, DOCUMENTS


def run(documents: Path, copies: list[Path], seed: int, baseline: Path) -> None:
    found = pl.concat(map(COPIES.read, copies))
    BASELINE.write(blind_baseline(DOCUMENTS.read(documents), found, seed), baseline)
