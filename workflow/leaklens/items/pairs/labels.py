"""The checks that every listed pair passes, whatever file it came from."""

import json
import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

import polars as pl

from leaklens.base import InputError, limits
from leaklens.base.text import without_surrogates
from leaklens.items.kinds.catalogue import Kind

log = logging.getLogger(__name__)

_INVISIBLE = "\u200b\u200e\u200f\u202a\u202c\u202d\u2060\ufeff"
_CONTROL = re.compile("[\x00-\x1f\x7f]")
# What UTF-8 becomes when it is read as Windows-1252 and saved again, or read with losses.
_GARBLED = re.compile("[ÃÂ][\u00a0-\u00bf]|â€|\ufffd")
_PLACES_NAMED = 5

ALIAS_COLUMNS = {"subject": "subject_aliases", "object": "object_aliases"}
SHORTEST_ALIAS = 3


def trim(cell: str) -> str:
    """The cell without the white space and invisible marks that pasting leaves around it."""
    return without_surrogates(cell.strip().strip(_INVISIBLE).strip())


def check_pair_count(count: int, source: str) -> None:
    """Refuse more pairs than one task may have."""
    if count > limits.MAX_PAIRS:
        raise InputError(
            f"{source} has more than {limits.MAX_PAIRS:,} pairs, the limit for one task. "
            "Split it into several tasks."
        )


def check_labels(
    subjects: Sequence[str],
    objects: Sequence[str],
    places: Sequence[int],
    kind: Kind,
    source: str,
    unit: str = "line",
    *,
    need_owners: bool = True,
) -> None:
    """Refuse labels that could never be counted, all in one message, by place and not by text."""
    faults: dict[str, list[int]] = defaultdict(list)
    doubts: dict[str, list[int]] = defaultdict(list)
    for subject, label, place in zip(subjects, objects, places, strict=True):
        for role, text in (("subject", subject), ("object", label)):
            if role == "subject" and not (text or need_owners):
                continue
            if fault := label_fault(text):
                faults[f"the {role} {fault}"].append(place)
            elif role == "object" and (fault := kind.object_fault(text)):
                faults[f"the object {fault}"].append(place)
            elif not text.isascii() and (doubt := _doubt(text, role, kind)):
                doubts[f"the {role} {doubt}"].append(place)
            elif role == "object" and (doubt := kind.object_doubt(text)):
                doubts[f"the object {doubt}"].append(place)
    if faults:
        found = "; ".join(f"{name_places(at, unit)}: {fault}" for fault, at in faults.items())
        raise InputError(f"{source}, {found}. Correct or delete these rows.")
    for doubt, at in doubts.items():
        log.warning(f"{source}, {name_places(at, unit)}: {doubt}.")


def owner_keys(pairs: pl.DataFrame, kind: Kind) -> list[str]:
    """For each row, who it is about. An item without an owner is taken for a person of its own."""
    keys = {label: kind.subject_key(label) for label in pairs["subject"].unique()}
    return [
        keys[subject] or f"\n{kind.object_key(label) or label}"
        for subject, label in zip(pairs["subject"], pairs["object"], strict=True)
    ]


def aliases_of(pairs: pl.DataFrame, role: str) -> list[list[str]]:
    """For each row, the other names of its subject or object that are long enough to count."""
    listed = _listed_aliases(pairs, role)
    return [[alias for alias in row if len(alias) >= SHORTEST_ALIAS] for row in listed]


def names_of(pairs: pl.DataFrame, role: str) -> list[list[str]]:
    """For each row, its subject or object and then the aliases of that."""
    rows = zip(pairs[role].to_list(), aliases_of(pairs, role), strict=True)
    return [[label, *aliases] for label, aliases in rows]


def check_aliases(pairs: pl.DataFrame, kind: Kind, source: str) -> dict[str, int]:
    """Refuse aliases that could never be counted. Gives notes on those that are too short."""
    faults: dict[str, list[int]] = defaultdict(list)
    short = 0
    for role, column in ALIAS_COLUMNS.items():
        rows = _listed_aliases(pairs, role) if column in pairs.columns else []
        for pair_id, alias in (
            (pairs["pair_id"][i], one) for i, row in enumerate(rows) for one in row
        ):
            if len(alias) < SHORTEST_ALIAS:
                short += 1
            elif fault := label_fault(alias) or (role == "object" and kind.object_fault(alias)):
                faults[f"an entry of `{column}` {fault}"].append(pair_id)
    if faults:
        found = "; ".join(f"{name_places(at, 'pair')}: {fault}" for fault, at in faults.items())
        raise InputError(f"{source}, {found}. Correct or delete them. Pairs count from 0.")
    if short:
        log.warning(
            f"{source}: {short:,} aliases have fewer than {SHORTEST_ALIAS} characters, and are "
            "dropped. They would be found where they mean something else."
        )
    return {"short_aliases": short} if short else {}


def _listed_aliases(pairs: pl.DataFrame, role: str) -> list[list[str]]:
    if ALIAS_COLUMNS[role] not in pairs.columns:
        return [[]] * len(pairs)
    rows = map(_entries, pairs[ALIAS_COLUMNS[role]].to_list())
    return [
        [name for entry in row if entry is not None and (name := trim(str(entry)))] for row in rows
    ]


def _entries(cell: object) -> list[object]:
    """Read a cell as a list, as a list in JSON, or as text with `|` between its entries."""
    if isinstance(cell, str) and cell.startswith(('["', "[]")):
        with suppress(ValueError):
            cell = json.loads(cell)
    if isinstance(cell, list):
        return cell
    return [] if cell is None else [*str(cell).split("|")]


def label_fault(label: str) -> str | None:
    """Say why a label could never be counted, if so."""
    if not label:
        return "is blank"
    if len(label) > limits.MAX_LABEL_CHARACTERS:
        return f"is longer than the limit of {limits.MAX_LABEL_CHARACTERS:,} characters"
    if _CONTROL.search(label):
        return "holds a line break, a tab or another control character (is a quote left open?)"
    return None


def name_places(places: Sequence[int], unit: str) -> str:
    """Name a few places for a message, such as `lines 3, 8`."""
    places = list(dict.fromkeys(places))
    named = ", ".join(map(str, places[:_PLACES_NAMED]))
    more = f" and {len(places) - _PLACES_NAMED:,} more" if len(places) > _PLACES_NAMED else ""
    return f"{unit}{'s' if len(places) > 1 else ''} {named}{more}"


def _doubt(label: str, role: str, kind: Kind) -> str | None:
    if _GARBLED.search(label):
        return "looks garbled by a wrong encoding"
    if any(character in label for character in _INVISIBLE):
        return "holds an invisible character, and is found only where the corpus has that too"
    if kind.spellings == "exact":
        harm = "Labels are matched exactly as written, unless the task has `spellings: usual`"
    elif role == "subject":
        harm = "Models are asked about it as written, and may not know it so. Retype it"
    else:
        return None
    if not unicodedata.is_normalized("NFC", label):
        return f"is not in Unicode's composed form (NFC), which most corpora use. {harm}"
    if any(space in label for space in "\u00a0\u202f"):
        return f"holds a no-break space. {harm}"
    return None


def meant_for_the_corpus(pairs: pl.DataFrame) -> pl.DataFrame:
    """Any task's pairs, less the canaries that the coin left out."""
    return pairs.filter(pl.col("copies") > 0) if "canary_mark" in pairs.columns else pairs


def with_ids(pairs: pl.DataFrame, kind: Kind) -> pl.DataFrame:
    """Number each pair's person, object and cluster, as `subject_id` and so on."""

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
