"""What the studies of memorization and membership mean for a release, in a first sentence."""

import polars as pl

from leaklens.report.results import Results
from leaklens.report.wording import named
from leaklens.verdict.measures import PASSED

_MEASURES = {
    "memorization": (
        "extraction_rate",
        "A model that repeats its text gives out whatever that holds",
    ),
    "membership": ("membership_auc", "To show that somebody is in the data can itself disclose"),
}


def for_release(results: Results, section: str) -> str | None:
    if section not in _MEASURES or results.table(f"tables/{section}.csv") is None:
        return None
    measure, why = _MEASURES[section]
    checks = results.table("tables/gate.csv")
    own = pl.DataFrame() if checks is None else checks.filter(measure=measure).drop_nulls("model")
    if own.is_empty():
        remedy = f"to judge it, set a limit on `{measure}`"
        return f"No limit is set on this, so it decides no release here. {why}: {remedy}."
    failed = own.filter(pl.col("verdict") != PASSED)
    models = named((failed if len(failed) else own)["model"].unique(maintain_order=True))
    if len(failed):
        return f"This holds back the release of {models}. {why}."
    return f"This does not stand in the way of releasing {models}: the limit holds."
