import logging
from pathlib import Path

import polars as pl

from leaklens.base.storage.schemas import COUNTS, PAIRS
from leaklens.base.storage.tables import write_csv
from leaklens.config.counting import Distance
from leaklens.studies.controlled.recovery import recovery

log = logging.getLogger(__name__)


def run(
    counts: list[Path],
    planted: list[Path],
    distances: dict[str, Distance],
    thresholds: list[int],
    table: Path,
) -> None:
    found = pl.concat(
        recovery(COUNTS.read(counted), PAIRS.read(truth), thresholds, distance).select(
            pl.lit(task).alias("task"), pl.all()
        )
        for (task, distance), counted, truth in zip(distances.items(), counts, planted, strict=True)
    )
    for task in found.filter(pl.col("recovered") != pl.col("pairs"))["task"]:
        log.warning(f"The counts of {task} are not what was planted. Check the corpus's `subsets`.")
    write_csv(found, table)
