"""What both engines keep of a shard: the sizes of passages, and the SCAN frame."""

import polars as pl

from leaklens.base.storage import OFFSET, PASSAGE, SCAN

PASSAGES_PER_PAIR = 2
PASSAGE_DISTANCE = 200
"""A passage shows a document's closest co-occurrence without overlap, if it is this close."""
PASSAGE_MARGIN = 40

OFFSET_KEY = ["offset", "subject_length", "object_length"]
OFFSET_ROWS = pl.Schema({"pair_id": pl.Int64, **OFFSET.to_schema()})
PASSAGE_ROWS = pl.Schema({"pair_id": pl.Int64, **PASSAGE.to_schema()})


def scan_frame(totals: pl.DataFrame, offsets: pl.DataFrame, passages: pl.DataFrame) -> pl.DataFrame:
    """Nest flat rows of offsets and passages, each in their order, into the pairs' totals."""
    frame = totals.cast({name: SCAN.columns[name] for name in totals.columns})
    return frame.with_columns(
        offsets=_nested(offsets, frame["pair_id"]), passages=_nested(passages, frame["pair_id"])
    )


def _nested(rows: pl.DataFrame, pair_ids: pl.Series) -> pl.Series:
    """For each id, the list of its rows. Grouping sorted rows copies nothing."""
    if not rows["pair_id"].is_sorted():
        rows = rows.sort("pair_id", maintain_order=True)
    entries = rows.select(pl.col("pair_id").set_sorted(), entry=pl.struct(pl.exclude("pair_id")))
    groups = entries.group_by("pair_id").agg("entry")
    places = pair_ids.replace_strict(
        groups["pair_id"], pl.int_range(len(groups), eager=True), default=len(groups)
    )
    nothing = pl.Series([[]], dtype=groups["entry"].dtype)
    return pl.concat([groups["entry"], nothing], rechunk=True).gather(places)


def flat_rows(scan: pl.DataFrame, column: str) -> pl.DataFrame:
    """A nested column as one row for each entry, beside its pair_id."""
    filled = scan.select("pair_id", column).filter(pl.col(column).list.len() > 0)
    return filled.explode(column).unnest(column)


def joined_scans(earlier: pl.DataFrame, later: pl.DataFrame) -> pl.DataFrame:
    """Return the scan of two runs of lines, from the scan of each."""
    totals = earlier.select(
        "pair_id",
        pl.col("subject_count") + later["subject_count"],
        pl.col("object_count") + later["object_count"],
        pl.col("verbatim") | later["verbatim"],
    )
    both = pl.concat([earlier, later])
    offsets = flat_rows(both, "offsets").group_by("pair_id", *OFFSET_KEY).sum().sort(OFFSET_KEY)
    return scan_frame(totals, offsets, first_passages(flat_rows(both, "passages")))


def first_passages(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep as many of each pair's first passages as a scan stores."""
    return rows.filter(pl.int_range(pl.len()).over("pair_id") < PASSAGES_PER_PAIR)


def with_own_text(rows: pl.DataFrame) -> pl.DataFrame:
    """Copy the text columns: rows that were picked from a frame keep all its text in memory."""
    return rows.with_columns(
        pl.Series(texts.name, texts.to_list(), pl.String)
        for texts in rows.select(pl.col(pl.String))
    )
