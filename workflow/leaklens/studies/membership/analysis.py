"""From each model's MEMBERSHIP frame to the tables, and to the points of the figures."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from leaklens.studies.membership.roc import SEPARATION, Roc
from leaklens.studies.membership.schemas import SCORE_NAMES

ByModel = Mapping[str, pl.DataFrame]

_NAMES = {"model": str, "score": str}
_CURVE_POINTS = 200


def membership_summary(by_model: ByModel, seed: int) -> pl.DataFrame:
    """Return how well each score of each model tells members from non-members."""
    found = [
        (model, score, *roc.separation(seed))
        for model, rows in by_model.items()
        for score, roc in _rocs(rows)
    ]
    return pl.DataFrame(found, pl.Schema({**_NAMES, **SEPARATION}), orient="row")


def by_duplicates(by_model: ByModel, seed: int) -> pl.DataFrame:
    """The members with 1, 2 to 3, 4 to 7 copies and so on, each against all non-members."""
    found = []
    for model, rows in by_model.items():
        others, members = rows.filter(~pl.col("member")), rows.filter("member")
        fewest = pl.Series([1 << (count.bit_length() - 1) for count in members["duplicates"]])
        for start in fewest.unique().sort():
            bucket = members.filter(fewest == start)
            found += [
                (model, score, start, 2 * start - 1, *roc.separation(seed))
                for score, roc in _rocs(pl.concat([bucket, others]))
            ]
    ends = dict.fromkeys(("fewest_duplicates", "most_duplicates"), int)
    return pl.DataFrame(found, pl.Schema({**_NAMES, **ends, **SEPARATION}), orient="row")


def roc_points(by_model: ByModel) -> pl.DataFrame:
    """Points of each curve. Of a long one, those that a logarithmic axis can tell apart."""
    curves = []
    for model, rows in by_model.items():
        for score, roc in _rocs(rows):
            false, true = roc.curve()
            kept = np.unique(np.geomspace(1, len(false), _CURVE_POINTS).round().astype(int)) - 1
            rates = {"false_positive_rate": false[kept], "true_positive_rate": true[kept]}
            curves.append(pl.DataFrame({"model": model, "score": score, **rates}))
    return pl.concat(curves).unique(maintain_order=True)


def _rocs(rows: pl.DataFrame) -> Iterator[tuple[str, Roc]]:
    for score in SCORE_NAMES:
        if (scored := rows.drop_nulls(score))["member"].n_unique() == 2:
            yield score, Roc(scored, score, "text_id")
