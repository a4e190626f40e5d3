"""The tables of the membership branch."""

import polars as pl

from leaklens.base.storage import CHAT_COLUMNS, Table
from leaklens.verdict import BLIND

OWN_SCORES = ("loss", "zlib", "min_k", "min_k_plus_plus")
"""Those that need no second model."""
EZ = "ez"
"""EZ-MIA, which only the recitation pass gives."""
OF_CONTROL = "control_"
"""In the pass's rows, it stands before the names of the control's scores."""
SCORE_NAMES = (*OWN_SCORES, "reference", EZ, BLIND)

_TEXT: dict[str, pl.DataType] = {
    "text": pl.String(),
    "turns": CHAT_COLUMNS["turns"],
    "cut": pl.Boolean(),
}
_PLACE = {"document_id": pl.Int64, "member": pl.Boolean, "shard_number": pl.Int64, "line": pl.Int64}

GATHERED = Table("gathered documents", {"rank": pl.Int64, "line": pl.Int64, **_TEXT})
"""One shard's documents, each cut to its opening. `turns` is null but for a conversation."""

DOCUMENTS = Table("membership documents", {**_PLACE, **_TEXT})

COPIES = Table("copies", {"document_id": pl.Int64, "copies": pl.Int64})
"""How often one shard of the members' corpus holds each document that it holds at all."""

BASELINE = Table(
    "blind baseline", {**_PLACE, "text_id": pl.Int64, "duplicates": pl.Int64, BLIND: pl.Float64}
)
"""Every document. Those with the same words share a `text_id`."""
IS_LEFT_OUT = ~pl.col("member") & (pl.col("duplicates") > 0)
"""A non-member that the members' corpus holds."""

LIKELIHOODS = Table(
    "document likelihoods",
    {
        "document_id": pl.Int64,
        "tokens": pl.Int32,
        "cut": pl.Boolean,
        **dict.fromkeys(OWN_SCORES, pl.Float64),
    },
)
"""`tokens` counts those that were scored. A document without any has no row."""

MEMBERSHIP = Table(
    "membership",
    {
        "document_id": pl.Int64,
        "member": pl.Boolean,
        "shard": pl.String,
        "line": pl.Int64,
        "text_id": pl.Int64,
        "duplicates": pl.Int64,
        "tokens": pl.Int32,
        "cut": pl.Boolean,
        **dict.fromkeys(SCORE_NAMES, pl.Float64),
    },
)
"""A row for each document that counts. It holds no text."""
