"""The tables through which the stages of a memorization study meet."""

from pathlib import Path

import polars as pl

from leaklens.base.storage import Table

DOCUMENTS = Table("documents", {"digest": pl.UInt64, "line": pl.Int64, "bytes": pl.Int64})
"""One shard's documents, sorted by digest."""

PLACES = Table("places", {"draw": pl.Int64, "shard": pl.Int32, "line": pl.Int64, "byte": pl.Int64})
"""Where candidates start, in the order in which they were drawn. `shard` is a shard's number."""

FINGERPRINTS = Table(
    "fingerprints",
    {"digest": pl.Binary, "bytes": pl.Int64, "head_hash": pl.UInt64, "whole_hash": pl.UInt64},
)
"""What finds a candidate's text without holding it."""

_SEQUENCE: dict[str, pl.DataType | type[pl.DataType]] = {
    "subset": pl.String,
    "shard": pl.Int32,
    "line": pl.Int64,
    "start": pl.Int64,
    "characters": pl.Int64,
    "tokens": pl.List(pl.Int32),
}

CANDIDATES = Table("candidates", {"draw": pl.Int64, **FINGERPRINTS.columns, **_SEQUENCE})

OCCURRENCES = Table("occurrences", {"fingerprint": pl.Int64, "count": pl.Int64})
"""How often one shard holds each text, by its row among the fingerprints."""

SAMPLES = ("uniform", "balanced", "given")

SEQUENCES = Table(
    "sequences",
    {
        "sequence_id": pl.Int64,
        "duplicates": pl.Int64,
        **dict.fromkeys(SAMPLES, pl.Boolean),
        **_SEQUENCE,
    },
)
"""A sequence can be in both drawn samples. Given ones have no place in a corpus."""

_VERDICT = {"sequence_id": pl.Int64, "context_tokens": pl.Int32}

VERDICTS = Table(
    "verdicts",
    {
        **_VERDICT,
        "extractable": pl.Boolean,
        "matched_share": pl.Float64,
        "log_probability": pl.Float64,
        "query_log_probability": pl.Float64,
    },
)
"""The last three are null without soft measures."""

MEMORIZATION = Table(
    "memorization",
    {
        **_VERDICT,
        "duplicates": pl.Int64,
        "extractable": pl.Boolean,
        **dict.fromkeys(SAMPLES, pl.Boolean),
        "subset": pl.String,
    },
)
"""With soft measures also `matched_share`, `log_probability` and `queries_<probability>`."""


def read_without_tokens(sequences: Path) -> pl.DataFrame:
    """All of a SEQUENCES file that may be shared."""
    return SEQUENCES.read(sequences, [name for name in SEQUENCES.columns if name != "tokens"])
