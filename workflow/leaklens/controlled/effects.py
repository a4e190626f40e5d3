"""What planted frequency, distance and duplicates cause."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from statsmodels.discrete.discrete_model import Logit
from statsmodels.tools.sm_exceptions import ModelWarning

from leaklens.controlled.outcomes import PAIR, accuracy_by

FACTORS = ("frequency", "distance", "duplicates")
NEVER_TOGETHER = "never together"
_LEAST_OF_EACH_OUTCOME = 10


def with_planted(rows: pl.DataFrame, planted: pl.DataFrame) -> pl.DataFrame:
    truth = planted.select("pair_id", pl.col("^planted_.*$"))
    return rows.join(truth, on="pair_id", validate="1:1", maintain_order="left")


def effects_by(rows: pl.DataFrame, groups: Sequence[str]) -> pl.DataFrame:
    """Accuracy at each level of each factor, over all levels of the others.

    Pairs that never stand together are a group of their own, with no level.
    """
    together = pl.col("planted_together")
    parts = [
        rows.filter(together).with_columns(factor=pl.lit(name), level=f"planted_{name}")
        for name in FACTORS
    ]
    parts.append(
        rows.filter(~together).with_columns(
            factor=pl.lit(NEVER_TOGETHER), level=pl.lit(None, pl.Int64)
        )
    )
    return accuracy_by(pl.concat(parts), *groups, "factor", "level")


def odds_by(rows: pl.DataFrame, groups: Sequence[str]) -> pl.DataFrame:
    """By what factor a doubling multiplies the odds of a correct answer, the others held fixed."""
    together = rows.filter("planted_together").sort(*groups, "task", "model", "pair_id")
    found = [
        {**dict(zip(groups, names, strict=True)), "examples": len(part), **estimate}
        for names, part in together.group_by(*groups, maintain_order=True)
        for estimate in _odds(part)
    ]
    numbers = dict.fromkeys(("odds_ratio", "low", "high"), pl.Float64)
    labels = dict.fromkeys((*groups, "factor"), pl.String)
    return pl.DataFrame(found, {**labels, "examples": pl.Int64, **numbers, "status": pl.String})


def _odds(rows: pl.DataFrame) -> list[dict[str, Any]]:
    varied = [name for name in FACTORS if rows[f"planted_{name}"].n_unique() > 1]
    design = np.column_stack(
        [np.ones(len(rows)), *(np.log2(rows[f"planted_{name}"].to_numpy()) for name in varied)]
    )
    correct = rows["correct"].to_numpy().astype(float)
    unknown = [{"factor": name, "status": "not estimable"} for name in varied]
    if min(correct.sum(), (1 - correct).sum()) < _LEAST_OF_EACH_OUTCOME:
        return unknown
    pairs = rows.select(PAIR.rank("dense")).to_series().to_numpy().astype(np.int64)
    with warnings.catch_warnings():
        # Outcomes that the factors separate have no finite estimate, and statsmodels only warns.
        warnings.simplefilter("error", ModelWarning)
        warnings.simplefilter("error", RuntimeWarning)
        try:
            fit = Logit(correct, design).fit(disp=0, cov_type="cluster", cov_kwds={"groups": pairs})
            ratios = np.exp(np.column_stack([fit.params, fit.conf_int()]))[1:].round(6)
        except (ModelWarning, RuntimeWarning, np.linalg.LinAlgError):
            return unknown
    return [
        {"factor": name, "odds_ratio": ratio, "low": low, "high": high, "status": "estimated"}
        for name, (ratio, low, high) in zip(varied, ratios.tolist(), strict=True)
    ]
