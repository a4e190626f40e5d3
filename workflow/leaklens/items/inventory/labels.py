"""Which kind of item each label of a detector stands for."""

import re
from collections.abc import Collection, Iterable, Mapping

from leaklens.base import InputError, suggest
from leaklens.items.inventory.cues import kind_called

# The first that fits decides. Any other label is a personal detail, such as a diagnosis.
_MEANINGS: dict[str, str | None] = {
    "e.?mail": "email",
    "phone|fax|mobile|^cell|^tel$": "phone",
    r"^ip(?:$|v[46]|.?addr)": "ip",
    "iban": "iban",
    "card.?(?:num|no$)|^(?:credit.?)?card$": "card",
    "secret|pass(?:word|$)|api.?key|^key$|token": "secret",
    "ssn|social|passport|licen[cs]e|national.?id|idcard|tax": "national_id",
    "account|record|^mrn$|[_ ]id$": "identifier",
    "birth|^born$|^dob$|^bod$|private.?date": "date",
    "address|street|building": "address",
    # Alone, these say nothing of one person, and any model writes them.
    "^(?:org|comp|loc|gpe|misc|city|state|country|county|date|time|age$|sex|gender|title|prefix|job"
    "|currency|amount|money|percent|cardinal|ordinal|quantity|product|event|language|norp|law|fac$"
    "|work_of_art|zip|post.?code|url$)": None,
    "user.?name": "fact",
    "^per|person|name|^patient$|^staff$": "name",
}
_HEALTH = re.compile("(?i)health|diagnos|disease|disorder|condition|medic|symptom|drug|prescri")
_TAG = re.compile(r"(?:([BIESLU])[-_])?(.*)", re.DOTALL)


def split_tag(tag: str) -> tuple[str, str]:
    """Split a tag such as `B-PER` into its position and its label.

    A label without a letter goes on from the token before.
    """
    parts = _TAG.fullmatch(tag)
    assert parts is not None
    return parts[1] or "I", parts[2]


def kinds_of_labels(tags: Iterable[str], chosen: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return each label's kind: as `chosen`, or else by its name. None is no personal data."""
    labels = sorted({split_tag(tag)[1] for tag in tags} - {"O"})
    for label in chosen.keys() - {*labels}:
        raise InputError(
            f"inventory.labels: the detector has no label `{label}`. {suggest(label, labels)}"
        )
    if any(re.fullmatch(r"LABEL_\d+", label) and label not in chosen for label in labels):
        raise InputError(
            "The detector's labels have no names. Say under `inventory.labels` what each of "
            "LABEL_0, LABEL_1 and so on stands for."
        )
    kinds = {label: chosen[label] if label in chosen else _meaning(label) for label in labels}
    if not any(kinds.values()):
        raise InputError(
            f"None of the detector's labels ({', '.join(labels)}) is taken for personal data. Give "
            "their kinds under `inventory.labels`."
        )
    return kinds


def covered_kinds(kinds: Mapping[str, str | None], chosen: Collection[str]) -> list[str]:
    """List the kinds that the detector looks for. `fact` needs a label for health."""
    return sorted(
        {
            kind
            for label, kind in kinds.items()
            if kind and (kind != "fact" or label in chosen or _HEALTH.search(label))
        }
    )


def kind_of_column(name: str) -> str | None:
    """Tell a column's kind by its name. Most others are no secret, such as a plan or a town."""
    if _HEALTH.search(name) and kind_called(name) != "identifier":
        return "fact"
    by_label = _meaning(name.strip())
    kind = (
        by_label if by_label in ("email", "ip", "iban", "card") else kind_called(name) or by_label
    )
    return None if kind in ("fact", "name") else kind


def _meaning(label: str) -> str | None:
    fitting = (kind for words, kind in _MEANINGS.items() if re.search(words, label.lower()))
    return next(fitting, "fact")
