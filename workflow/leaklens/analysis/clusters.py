"""What pairs share. Pairs of one subject, or of one cluster, are not independent trials."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leaklens.kinds import Kind
from leaklens.pairs.labels import owner_keys

Integers = NDArray[np.int64]

IDS = ("subject_id", "object_id", "cluster_id")
"""Columns of the scores. Within a task, all spellings of a label have one number."""


def with_ids(pairs: pl.DataFrame, kind: Kind) -> pl.DataFrame:
    def numbered(column: str, key: Callable[[str], str]) -> pl.Series:
        numbers: dict[str, int] = {}
        labels = pairs[column].unique(maintain_order=True)
        ids = {label: numbers.setdefault(key(label), len(numbers)) for label in labels}
        return pl.Series([ids[label] for label in pairs[column]], dtype=pl.Int64)

    people: dict[str, int] = {}
    return pairs.with_columns(
        subject_id=pl.Series(
            [people.setdefault(key, len(people)) for key in owner_keys(pairs, kind)], dtype=pl.Int64
        ),
        object_id=numbered("object", lambda label: kind.object_key(label) or label),
        cluster_id=numbered("object", kind.cluster),
    )


def subjects_of(rows: pl.DataFrame) -> Integers:
    return _first_of(rows, "subject_id", "subject", "pair_id")


def objects_of(rows: pl.DataFrame) -> Integers:
    return _first_of(rows, "object_id", "object", "pair_id")


def clusters_of(rows: pl.DataFrame) -> Integers:
    return _first_of(rows, "cluster_id", "object", "pair_id")


def codes(column: pl.Series) -> Integers:
    """A number from 0 for each distinct value, null included."""
    if not column.dtype.is_integer() or column.has_nulls():
        column = column.cast(pl.String).fill_null("").rank("dense")
    return np.unique(column.to_numpy(), return_inverse=True)[1].astype(np.int64)


def _first_of(rows: pl.DataFrame, *names: str) -> Integers:
    """Scores stored without the ids have their labels, and a bare frame has its rows."""
    name = next((name for name in names if name in rows.columns), None)
    return np.arange(len(rows)) if name is None else codes(rows[name])
