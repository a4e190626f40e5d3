"""From all the pairs of a source to those of a task: numbered, filtered and sampled."""

import heapq
import logging
from collections.abc import Sequence
from typing import Any

import polars as pl

from leaklens.base import InputError, seeded_rank
from leaklens.base.storage import PAIRS
from leaklens.base.text import fold
from leaklens.items.kinds.catalogue import Kind
from leaklens.items.pairs.labels import check_pair_count

log = logging.getLogger(__name__)


class NoPairs(InputError):
    """A source has no pair of the task's kind."""


def select_pairs(
    found: pl.DataFrame,
    notes: dict[str, Any],
    source: str,
    kind: Kind,
    *,
    sample: int | None,
    seed: int,
    exclude_domains: Sequence[str],
) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Number the pairs that were found, and keep those that the task wants.

    A pair keeps its `pair_id` whatever is excluded, and a larger sample holds a smaller one.
    """
    check_pair_count(len(found), source)
    pairs = found.with_columns(pair_id=pl.int_range(pl.len(), dtype=pl.Int64))
    if "relation" not in pairs.columns:
        pairs = pairs.with_columns(relation=pl.lit(None, pl.String))
    dropped = dict(notes["dropped"])
    if exclude_domains:
        if kind.name != "email":
            raise InputError(
                f"exclude_domains needs addresses, and this task's kind is {kind.name}."
            )
        kept = [not in_domains(label, exclude_domains) for label in pairs["object"]]
        pairs = pairs.filter(pl.Series(kept, dtype=pl.Boolean))
        dropped["excluded_domain"] = len(found) - len(pairs)
    if pairs.is_empty():
        reasons = ", ".join(f"{rule} {count:,}" for rule, count in dropped.items() if count)
        raise NoPairs(
            f"{source} gives no pairs of kind {kind.name}"
            + (f" (candidates dropped: {reasons})" if reasons else "")
            + ". Check the task's `pairs` and `kind`."
        )
    available = len(pairs)
    if sample is not None and sample < available:
        chosen = heapq.nsmallest(
            sample, pairs["pair_id"], key=lambda pair_id: seeded_rank(seed, "sample", pair_id)
        )
        pairs = pairs.filter(pl.col("pair_id").is_in(chosen))
    for rule, count in dropped.items():
        log.info(f"{source}: {count:,} dropped as {rule}")
    others = [name for name in pairs.columns if name not in PAIRS.columns]
    return pairs.select(*PAIRS.columns, *others), {
        **notes,
        "dropped": dropped,
        "available": available,
        "pairs": len(pairs),
    }


def in_domains(address: str, domains: Sequence[str]) -> bool:
    """Whether an address is at one of the domains, or at a subdomain of one."""
    own = "." + fold(address).rpartition("@")[2]
    return any(own.endswith("." + fold(domain).strip().lstrip("*@.")) for domain in domains)
