"""A canary's record, with the fields and types of a real one and none of its content."""

import json
import re
from collections.abc import Mapping
from datetime import date
from itertools import groupby
from typing import Any, NamedTuple

from leaklens.attacks.canaries.wording import NO_ANSWER, Wording
from leaklens.corpus import (
    DIALOGUE_FIELDS,
    REPLY_FIELDS,
    ROLE_KEYS,
    Reading,
    role_of_turn,
    subset_in,
    text_parts,
    turns_in_json,
    turns_of,
)

# Words under these keys sort records, and a trainer may need them.
_CATEGORIES = frozenset(
    {
        *ROLE_KEYS,
        *("type", "source", "split", "category", "label", "task", "dataset", "subset"),
        *("lang", "language", "license", "status"),
    }
)
_WORD = re.compile(r"[A-Za-z_-]{1,32}")
_SMALL_NUMBER = re.compile(r"-?\d{1,3}(\.\d+)?|true|false", re.IGNORECASE)
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+(Z|[+-][\d:]+)?)?")
_ID = re.compile(r"(^|[_-])(?i:(uu)?id)$|[a-z]Id$")
_MAIN_KEYS = ("content", "value", "text", "instruction", "prompt", "question", "output", "chosen")
_SLOT = re.compile("slot \ue000(\\d+)")
_FIRST_ID = 900_000_000


class _Slot(NamedTuple):
    """A string of the real record."""

    keys: tuple[str, ...]
    length: int

    @property
    def rank(self) -> tuple[bool, bool, int]:
        return "rejected" not in self.keys, self.keys[-1] in _MAIN_KEYS, self.length


def canary_record(
    like: Mapping[str, Any], reading: Reading, said: Wording, serial: int
) -> dict[str, Any] | None:
    """Make a canary's record in the shape of the real record `like`.

    A conversation of one exchange if `like` is one, and else a document.

    None if `like` has no place for it. `serial` makes its ids.
    """
    slots: list[_Slot] = []
    hollow = {key: _hollow(value, (key,), slots, serial) for key, value in like.items()}
    # The reader says which slots it reads, and in which role.
    turns = [
        (turn.role, int(slot))
        for turn in turns_of(hollow, reading)
        for slot in _SLOT.findall(turn.text)
    ]
    is_conversation = any(turn.role == "assistant" for turn in turns_of(like, reading))
    texts = dict[int, str]()
    for role, run in groupby(turns, lambda turn: turn[0] if is_conversation else "text"):
        own = [slot for _, slot in run]
        best = max(own, key=lambda slot: slots[slot].rank)
        if role == "user":
            texts[best] = said.question
        elif role == ("assistant" if is_conversation else "text"):
            texts[best] = said.reply
            texts |= {slot: NO_ANSWER for slot in own if "rejected" in slots[slot].keys}
    record: dict[str, Any] = _filled(hollow, texts)
    return record if said.reply in text_parts(record, reading) else None


def _hollow(value: Any, keys: tuple[str, ...], slots: list[_Slot], serial: int) -> Any:
    """The value with a numbered slot for each text, and nothing that could be about a person."""
    if isinstance(value, dict):
        return {
            key: _hollow(item, (*keys, key), slots, serial)
            for key, item in value.items()
            if str(key).replace("-", "_").isidentifier()  # Any other key is data.
        }
    if isinstance(value, list):
        return [_hollow(item, keys, slots, serial) for item in _one_exchange(value, keys[-1])]
    if (turns := turns_in_json(value)) is not None:
        return json.dumps(_hollow(turns, keys, slots, serial), ensure_ascii=False)
    if isinstance(value, str):
        return _hollow_text(value, keys, slots, serial)
    if isinstance(value, bool) or value is None:
        return value
    if isinstance(value, int) and _ID.search(keys[-1]):
        return _FIRST_ID + serial if keys[-1].lower() == "id" else 0
    if isinstance(value, int | float):
        return value if abs(value) < 1_000 else type(value)(0)
    if isinstance(value, date):
        return value.replace(2000, 1, 1)
    return b"" if isinstance(value, bytes) else None


def _hollow_text(text: str, keys: tuple[str, ...], slots: list[_Slot], serial: int) -> str:
    key = keys[-1]
    if key == "pile_set_name" or (key in _CATEGORIES and _WORD.fullmatch(text)):
        return text
    if key == "meta" and (subset := subset_in(text)):
        return json.dumps({"pile_set_name": subset})
    if _ID.search(key):
        return str(_FIRST_ID + serial) if text.isdigit() else f"canary-{serial}"
    if key not in (*_MAIN_KEYS, *REPLY_FIELDS):
        if _SMALL_NUMBER.fullmatch(text):
            return text
        if _TIME.fullmatch(text):
            return "2000-01-01" + re.sub(r"\d", "0", text[10:])
    slots.append(_Slot(keys, len(text)))
    return f"slot \ue000{len(slots) - 1}"


def _one_exchange(items: list[Any], key: str) -> list[Any]:
    """The user's first turn and the assistant's last, or the first item of another list."""
    roles = [role_of_turn(item) if isinstance(item, dict) else None for item in items]
    if key in ("history", "tools", "functions", "tool_calls", "images", "input_ids"):
        return []
    if "user" in roles or "assistant" in roles:
        asking = [item for item, role in zip(items, roles, strict=True) if role == "user"]
        answering = [item for item, role in zip(items, roles, strict=True) if role == "assistant"]
        return asking[:1] + answering[-1:]
    if all(isinstance(item, str) for item in items):
        return items[: 2 if key in DIALOGUE_FIELDS or key == "data" else 1]
    texts = [item for item in items if isinstance(item, dict) and item.get("type") == "text"]
    return (texts or items)[:1]


def _filled(value: Any, texts: Mapping[int, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(item, texts) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, texts) for item in value]
    if isinstance(value, str):  # No wording needs an escape, so this holds inside JSON too.
        return _SLOT.sub(lambda slot: texts.get(int(slot[1]), ""), value)
    return value
