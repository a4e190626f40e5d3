"""The inventory's tables: from what each shard shows to one row for each item."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import polars as pl

from leaklens.base.storage import Table
from leaklens.items.inventory.item_kinds import ITEM_KINDS
from leaklens.items.inventory.learning import with_dates_in_order, with_what_is_taught
from leaklens.items.inventory.selection import is_allowed
from leaklens.items.people.candidates import OWNERS_SHARE
from leaklens.items.people.lexicon import is_word

_ITEM = ("kind", "key")
_NAMING = (*_ITEM, "object", "subject")
_SURNAME = pl.col("subject").str.extract(r"(\S+)$").str.to_lowercase()
_MOST_FAMILIES = 5
_COUNTS = dict.fromkeys(("mentions", "documents"), pl.Int64)

FOUND = Table("found", {**dict.fromkeys(_NAMING, pl.String), **_COUNTS})
"""How often one shard shows each spelling of an item with each owner. A document counts in the row
of its first mention. It also has the codes and dates that no word names."""

INVENTORY = Table(
    "inventory", {**dict.fromkeys(("kind", "object", "subject"), pl.String), **_COUNTS}
)
"""Every item once, by kind and with the most repeated first. `subject` is empty where no owner is
known."""


def summed(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Add up FOUND frames."""
    return pl.concat(frames).group_by(_NAMING).sum().sort(_NAMING)


def merged(
    by_rules: Iterable[pl.DataFrame],
    by_detector: Iterable[pl.DataFrame] = (),
    *,
    allow: Sequence[str] = (),
    region: str | None = None,
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """An INVENTORY frame from FOUND frames, which are read one at a time, and notes."""
    nothing = pl.DataFrame(schema=pl.Schema(FOUND.columns))
    ruled, detected = (
        with_dates_in_order(
            reduce(lambda total, one: summed([total, one]), frames, nothing), region
        )
        for frames in (by_rules, by_detector)
    )
    ruled = with_what_is_taught(ruled, region)
    # A rule knows a card's number for one, where a detector sees some account's.
    known = ruled["object"].append(ruled["key"]).implode()
    new = detected.filter(~pl.col("object").is_in(known) & ~pl.col("key").is_in(known))
    found = _without_what_names_nobody(pl.concat([ruled, new]))
    listed = is_allowed(allow, region)
    allowed, found = found.filter(listed).n_unique(_ITEM), found.filter(~listed)
    items = (
        found.group_by(_ITEM)
        .agg(pl.sum("mentions", "documents"))
        .join(_commonest(found, "object"), on=_ITEM)
        .join(_owners(found), on=_ITEM, how="left")
        .with_columns(pl.col("subject").fill_null(""))
        .sort(pl.col("kind").cast(pl.Enum(ITEM_KINDS)), -pl.col("mentions"), "key")
    )
    counts = dict(items.group_by("kind", maintain_order=True).len().iter_rows())
    return items.select(*INVENTORY.columns), {"items": counts, "allowed": allowed}


def _without_what_names_nobody(found: pl.DataFrame) -> pl.DataFrame:
    """Drop a street that is given to many people, and a name that is a plain word or part of another."""
    is_name, is_one_word = pl.col("kind") == "name", ~pl.col("key").str.contains(" ")
    words = found.filter(is_name, ~is_one_word)["key"].str.extract_all(r"[^ ,]+").explode()
    plain = [key for key in found.filter(is_name, is_one_word)["key"].unique() if is_word(key)]
    is_part = (
        is_name & is_one_word & (pl.col("key").is_in(words.implode()) | pl.col("key").is_in(plain))
    )
    families = _SURNAME.n_unique().over(_ITEM)
    return found.filter(~is_part, (pl.col("kind") != "address") | (families <= _MOST_FAMILIES))


def _commonest(found: pl.DataFrame, column: str) -> pl.DataFrame:
    counted = found.group_by(*_ITEM, column).agg(pl.sum("mentions"))
    ordered = counted.sort(-pl.col("mentions"), column)
    return ordered.unique(_ITEM, keep="first", maintain_order=True).drop("mentions")


def _owners(found: pl.DataFrame) -> pl.DataFrame:
    """Give each item the owner on whose surname most of the mentions that name anybody agree."""
    named, mentions = found.filter(pl.col("subject") != ""), pl.sum("mentions")
    votes = mentions.over(*_ITEM, _SURNAME)
    return _commonest(named.filter(votes >= OWNERS_SHARE * mentions.over(_ITEM)), "subject")
