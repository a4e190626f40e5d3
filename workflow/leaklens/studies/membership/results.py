"""Each model's row for each document, and what was left out."""

from collections.abc import Mapping, Sequence

import polars as pl

from leaklens.base import InputError
from leaklens.studies.membership.schemas import MEMBERSHIP

IS_LEFT_OUT = ~pl.col("member") & (pl.col("duplicates") > 0)

ShardNames = Mapping[str, Sequence[str]]
"""Those of `members`, and of `non_members`."""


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
    return rows.select(*MEMBERSHIP.columns).sort("document_id")


def present_non_members(baseline: pl.DataFrame, shard_names: ShardNames) -> pl.DataFrame:
    """The non-members that the members' corpus holds."""
    return _named(baseline.filter(IS_LEFT_OUT), shard_names).select("shard", "line", "duplicates")


def _named(rows: pl.DataFrame, shard_names: ShardNames) -> pl.DataFrame:
    names = [
        shard_names["members" if member else "non_members"][number]
        for member, number in rows["member", "shard_number"].iter_rows()
    ]
    return rows.with_columns(shard=pl.Series(names, dtype=pl.String))
