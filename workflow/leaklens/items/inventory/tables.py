"""The inventory's stored tables."""

import polars as pl

from leaklens.base.storage import Table

_COUNTS = dict.fromkeys(("mentions", "documents"), pl.Int64)

FOUND = Table(
    "found", {**dict.fromkeys(("kind", "key", "object", "subject"), pl.String), **_COUNTS}
)
"""How often one shard shows each spelling of an item with each owner. A document counts in the row
of its first mention."""

INVENTORY = Table(
    "inventory", {**dict.fromkeys(("kind", "object", "subject"), pl.String), **_COUNTS}
)
"""Every item once, by kind and with the most repeated first. `subject` is empty where no owner is
known."""
