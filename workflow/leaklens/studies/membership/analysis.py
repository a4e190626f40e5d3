"""Each model's MEMBERSHIP frame, the tables that are made from them, and the figures' points."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from leaklens.base import InputError
from leaklens.studies.membership.roc import SEPARATION, Roc
from leaklens.studies.membership.schemas import (
    EZ,
    IS_LEFT_OUT,
    MEMBERSHIP,
    OF_CONTROL,
    OWN_SCORES,
    SCORE_NAMES,
)

ByModel = Mapping[str, pl.DataFrame]

_NAMES = {"model": str, "score": str}
_CURVE_POINTS = 200
ShardNames = Mapping[str, Sequence[str]]
"""Those of `members`, and of `non_members`."""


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


def membership_rows(
    baseline: pl.DataFrame,
    likelihoods: pl.DataFrame,
    reference: pl.DataFrame | None,
    shard_names: ShardNames,
) -> pl.DataFrame:
    """A MEMBERSHIP frame, from the BASELINE and the LIKELIHOODS of a model and of its reference."""
    rows = _named(baseline.filter(~IS_LEFT_OUT), shard_names).join(likelihoods, on="document_id")
    if rows["member"].n_unique() < 2:
        raise InputError("membership: one side has no document of two tokens. Give longer ones.")
    known = likelihoods.clear() if reference is None else reference
    rows = rows.join(known.select("document_id", reference="loss"), on="document_id", how="left")
    rows = rows.with_columns(reference=pl.col("loss") - pl.col("reference"))
    rows = rows if EZ in rows.columns else rows.with_columns(pl.lit(None, pl.Float64).alias(EZ))
    return rows.select(*MEMBERSHIP.columns).sort("document_id")


def from_the_pass(
    baseline: pl.DataFrame, records: pl.DataFrame, *, of_control: bool = False
) -> pl.DataFrame:
    """Make a LIKELIHOODS frame from the pass's `record` rows, with `member` and `shard_number`."""
    prefix, place = OF_CONTROL * of_control, ["member", "shard_number", "line"]
    scores = [pl.col(prefix + name).alias(name) for name in ("tokens", *OWN_SCORES)]
    scores += [pl.col(EZ)] if EZ in records.columns and not of_control else []
    rows = baseline.join(records.unique(place, keep="first", maintain_order=True), place)
    return rows.select("document_id", *scores, cut=False).drop_nulls("loss")


def present_non_members(baseline: pl.DataFrame, shard_names: ShardNames) -> pl.DataFrame:
    """The non-members that the members' corpus holds."""
    return _named(baseline.filter(IS_LEFT_OUT), shard_names).select("shard", "line", "duplicates")


def _named(rows: pl.DataFrame, shard_names: ShardNames) -> pl.DataFrame:
    names = [
        shard_names["members" if member else "non_members"][number]
        for member, number in rows["member", "shard_number"].iter_rows()
    ]
    return rows.with_columns(shard=pl.Series(names, dtype=pl.String))


def _rocs(rows: pl.DataFrame) -> Iterator[tuple[str, Roc]]:
    for score in SCORE_NAMES:
        if score in rows and (scored := rows.drop_nulls(score))["member"].n_unique() == 2:
            yield score, Roc(scored, score, "text_id")
