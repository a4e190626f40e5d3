"""What pairs share. Pairs of one subject, or of one cluster, are not independent trials."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Integers = NDArray[np.int64]

IDS = ("subject_id", "object_id", "cluster_id")
"""Columns of the scores. Within a task, all spellings of a label have one number."""


def subjects_of(rows: pl.DataFrame) -> Integers:
    """Number each row's subject, from 0."""
    return _first_of(rows, "subject_id", "subject", "pair_id")


def objects_of(rows: pl.DataFrame) -> Integers:
    """Number each row's object, from 0."""
    return _first_of(rows, "object_id", "object", "pair_id")


def clusters_of(rows: pl.DataFrame) -> Integers:
    """Number each row's cluster, from 0."""
    return _first_of(rows, "cluster_id", "object", "pair_id")


def codes(column: pl.Series) -> Integers:
    """A number from 0 for each distinct value, null included."""
    if not column.dtype.is_integer() or column.has_nulls():
        column = column.cast(pl.String).fill_null("").rank("dense")
    return np.unique(column.to_numpy(), return_inverse=True)[1].astype(np.int64)


def _first_of(rows: pl.DataFrame, *names: str) -> Integers:
    """Number the rows by the first of these columns that they have.

    Scores stored without the ids have their labels, and a bare frame has its rows.
    """
    name = next((name for name in names if name in rows.columns), None)
    return np.arange(len(rows)) if name is None else codes(rows[name])
