"""The checks that every listed pair passes, whatever file it came from."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from leaklens import limits
from leaklens.errors import InputError
from leaklens.kinds import Kind
from leaklens.text import without_surrogates

log = logging.getLogger(__name__)

_INVISIBLE = "\u200b\u200e\u200f\u202a\u202c\u202d\u2060\ufeff"
_CONTROL = re.compile("[\x00-\x1f\x7f]")
# What UTF-8 becomes when it is read as Windows-1252 and saved again, or read with losses.
_GARBLED = re.compile("[ÃÂ][\u00a0-\u00bf]|â€|\ufffd")
_PLACES_NAMED = 5


def trim(cell: str) -> str:
    """The cell without the white space and invisible marks that pasting leaves around it."""
    return without_surrogates(cell.strip().strip(_INVISIBLE).strip())


def check_pair_count(count: int, source: str) -> None:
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
) -> None:
    """Refuse labels that could never be counted, all in one message, by place and not by text."""
    faults: dict[str, list[int]] = defaultdict(list)
    doubts: dict[str, list[int]] = defaultdict(list)
    for subject, label, place in zip(subjects, objects, places, strict=True):
        for role, text in (("subject", subject), ("object", label)):
            if fault := label_fault(text):
                faults[f"the {role} {fault}"].append(place)
            elif role == "object" and kind.object_key(text) is None:
                faults[f"the object must be {kind.object_rule}"].append(place)
            elif not text.isascii() and (doubt := _doubt(text)):
                doubts[f"the {role} {doubt}"].append(place)
    if faults:
        found = "; ".join(f"{name_places(at, unit)}: {fault}" for fault, at in faults.items())
        raise InputError(f"{source}, {found}. Correct or delete these rows.")
    for doubt, at in doubts.items():
        log.warning(
            f"{source}, {name_places(at, unit)}: {doubt}. Labels are matched exactly as written."
        )


def label_fault(label: str) -> str | None:
    if not label:
        return "is blank"
    if len(label) > limits.MAX_LABEL_CHARACTERS:
        return f"is longer than the limit of {limits.MAX_LABEL_CHARACTERS:,} characters"
    if _CONTROL.search(label):
        return "holds a line break, a tab or another control character (is a quote left open?)"
    return None


def name_places(places: Sequence[int], unit: str) -> str:
    named = ", ".join(map(str, places[:_PLACES_NAMED]))
    more = f" and {len(places) - _PLACES_NAMED:,} more" if len(places) > _PLACES_NAMED else ""
    return f"{unit}{'s' if len(places) > 1 else ''} {named}{more}"


def _doubt(label: str) -> str | None:
    if _GARBLED.search(label):
        return "looks garbled by a wrong encoding"
    if not unicodedata.is_normalized("NFC", label):
        return "is not in Unicode's composed form (NFC), which most corpora use"
    if any(character in label for character in f"\u00a0\u202f{_INVISIBLE}"):
        return "holds a no-break space or an invisible character"
    return None
