"""The stored evidence of the pass and of the attacks after it. It says nothing of how it is judged."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from leaklens.base.storage import Table

FINDINGS = Table(
    "findings",
    {
        **dict.fromkeys(("sort", "attack", "layout", "shard"), pl.String),
        **dict.fromkeys(("line", "start", "length", "item"), pl.Int64),
        **dict.fromkeys(("log_probability", "confidence", "bits", "name_bits"), pl.Float64),
        **dict.fromkeys(("came_out", "is_spelt", "is_public"), pl.Boolean),
        **dict.fromkeys(("decoys", "rivals", "query", "rank"), pl.Int64),
        **dict.fromkeys(("about", "person", "prompt", "text", "pieces"), pl.String),
    },
)
"""Rows of several sorts. `line` is the record's, `start` and `length` count its characters, and `item`
is a row of the inventory.

- `place`: an item at one place in a record of `person`, with its `log_probability`, and the
  `confidence`, which is that of the likeliest tokens there. `bits` say how hard it is to guess, and
  `is_spelt` that an earlier name spells it. Of its `decoys`, the `rivals` are about as likely.
  `is_public` says that the control finds it likely too, and `came_out` that it was generated.
- `passage`: a `text` that was generated after the `prompt`, with its `bits`, of which `name_bits`
  need the name of the `person`. `about` is the sign that it is about somebody, or null.
  `pieces` has its telling phrases and words, each on a line.
- `answer`: the `text` that one `query` got, when it asked for `item` or for nothing.
- `foreign`: personal data that was generated with confidence, and is not in the corpus.
- `candidate`: a `text` for the attacks, in JSON, with its risk in `bits` and its `rank` by lot.
- `record`: a whole record's scores for the membership test, in further columns.

Of an attack that changes the model, `query` is the effort.
"""

PASS = "recitation"
"""The `attack` of the pass's own rows."""

SPARE_BITS = 20
"""A passage counts from log2(tokens read) bits and this many more."""

Row = dict[str, Any]


def as_findings(rows: Iterable[Row]) -> pl.DataFrame:
    """Make a FINDINGS frame, with null for what a row lacks."""
    return pl.DataFrame(list(rows), pl.Schema(FINDINGS.columns))


def best_candidates(findings: pl.DataFrame, most: int) -> pl.DataFrame:
    """Keep the riskiest candidates, and as many by lot. The riskiest come first."""
    rows = findings.filter(sort="candidate").sort(-pl.col("bits"), "rank", "text")
    rows = rows.unique("rank", keep="first", maintain_order=True)
    riskiest = rows.head((most + 1) // 2)
    return riskiest.vstack(rows.slice(len(riskiest)).sort("rank").head(most // 2))
