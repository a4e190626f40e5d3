"""From the scans of a corpus's shards to counts, with one scan in memory at a time."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from leaklens.base import InputError
from leaklens.base.storage import PASSAGES, SCAN
from leaklens.config import CountSettings
from leaklens.counting.evidence import OFFSET_KEY, first_passages, flat_rows, with_own_text


def merge_scans(
    scans: Sequence[Path], pairs: pl.DataFrame, settings: CountSettings
) -> pl.DataFrame:
    """Sum the scans into a COUNTS frame. A path that stands twice counts twice."""
    thresholds = settings.aes.thresholds
    mentions = np.zeros((2, len(pairs)), np.int64)
    # By pair, by whether the subject comes first, and by range of distance.
    in_range = np.zeros((len(pairs), 2, len(thresholds)), np.int64)
    verbatim = pl.repeat(None, len(pairs), dtype=pl.Boolean, eager=True)
    for path in scans:
        scan = _read_scan(path, pairs, thresholds[-1])
        mentions[0] += scan["subject_count"].to_numpy()
        mentions[1] += scan["object_count"].to_numpy()
        verbatim = (verbatim | scan["verbatim"]).fill_null(scan["verbatim"])
        _add_offsets(in_range, scan, settings)
    either_order = in_range.sum(axis=1)
    aes = np.zeros(len(pairs))
    for i, weight in enumerate(settings.aes.weights):  # In order: a dot product's rounding varies.
        aes += weight * either_order[:, i]
    cooc, subject_first = either_order.cumsum(axis=1), in_range[:, 1].cumsum(axis=1)
    return pairs.with_columns(
        pl.Series("subject_count", mentions[0]),
        pl.Series("object_count", mentions[1]),
        *(pl.Series(f"cooc_{d}", cooc[:, i]) for i, d in enumerate(thresholds)),
        *(pl.Series(f"subject_first_{d}", subject_first[:, i]) for i, d in enumerate(thresholds)),
        pl.Series("aes", aes, pl.Float64),
        verbatim.alias("verbatim_in_corpus"),
    )


def _read_scan(path: Path, pairs: pl.DataFrame, widest: int) -> pl.DataFrame:
    scanned = SCAN.notes(path).get("max_distance", widest)
    if scanned < widest:
        raise InputError(
            f"{path} holds distances up to {scanned}, and a threshold is {widest}. "
            "Raise `max_distance`."
        )
    scan = SCAN.read(path, [name for name in SCAN.columns if name != "passages"])
    if not scan["pair_id"].equals(pairs["pair_id"]):
        raise InputError(f"{path} was made for other pairs. Delete it and run again.")
    return scan


def _add_offsets(in_range: NDArray[np.int64], scan: pl.DataFrame, settings: CountSettings) -> None:
    by_row = scan.with_columns(pair_id=pl.int_range(pl.len()))
    entries = flat_rows(by_row, "offsets")
    offset, subject_length, object_length = (entries[name].to_numpy() for name in OFFSET_KEY)
    if settings.distance == "start":
        distance = abs(offset)
    else:
        distance = np.minimum(abs(offset - subject_length), abs(offset + object_length))
    kept = distance <= settings.aes.thresholds[-1]
    if not settings.overlap:
        kept &= (offset >= subject_length) | (offset <= -object_length)
    cells = (
        entries["pair_id"].to_numpy()[kept],
        (offset[kept] > 0).astype(np.intp),
        np.searchsorted(settings.aes.thresholds, distance[kept]),
    )
    flat_cells = np.ravel_multi_index(cells, in_range.shape)
    np.add.at(in_range.reshape(-1), flat_cells, entries["count"].to_numpy()[kept])


def merge_passages(scans: Mapping[str, Path]) -> pl.DataFrame:
    """A PASSAGES frame: each pair's first passages, with the shards in the order given."""
    kept = pl.DataFrame(schema=pl.Schema(PASSAGES.columns))
    for shard, path in scans.items():
        rows = flat_rows(SCAN.read(path, ["pair_id", "passages"]), "passages")
        named = rows.with_columns(shard=pl.lit(shard)).select(kept.columns)
        new = first_passages(pl.concat([kept, named])).slice(len(kept))
        if not new.is_empty():
            kept = pl.concat([kept, with_own_text(new)])
    return kept.sort("pair_id", maintain_order=True)
