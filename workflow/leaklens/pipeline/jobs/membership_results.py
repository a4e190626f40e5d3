from pathlib import Path
from typing import Any

from leaklens.studies.membership.results import membership_results
from leaklens.studies.membership.schemas import BASELINE, LIKELIHOODS, MEMBERSHIP


def run(
    baseline: Path,
    likelihoods: Path,
    shard_names: dict[str, list[str]],
    table: Path,
    reference: Path | None = None,
) -> dict[str, Any]:
    known = LIKELIHOODS.read(reference) if reference else None
    rows = membership_results(
        BASELINE.read(baseline), LIKELIHOODS.read(likelihoods), known, shard_names
    )
    MEMBERSHIP.write(rows, table)
    return {"cut": int(rows["cut"].sum())}
