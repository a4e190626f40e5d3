"""Every string, key and number of a stored record, and that record with some of them replaced."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from leaklens.corpus import ALL_FIELDS, TAG_KEYS, WRITTEN, Reading
from leaklens.items.kinds import with_replacements

# The document's own text stands together, so that a mention may run from one part into the next.
_READ, _UNREAD, _KEY = range(3)
_Change = Callable[[str, int], str]

_JSON_START = re.compile(r"[\s\ufeff]*[{\[]")
_TOKEN = re.compile(
    r'(?P<string>"[^"\\]*+(?:\\.[^"\\]*+)*+")(?P<colon>\s*+:)?|(?P<number>-?\d[\d.eE+-]*+)|[{}\[\]]',
    re.DOTALL,
)
_WHOLE_NUMBER = re.compile(r"(\d{3,})(?:\.0*)?")
_DIGITS = re.compile(r"[1-9][\d -]*")
_SURROGATE = re.compile("[\ud800-\udc7f\udd00-\udfff]")  # The others stand for a bad line's bytes.


class RecordStrings:
    """A stored record as a list of its strings, `parts`, which can be put back changed."""

    def __init__(self, stored: Mapping[str, Any], reading: Reading) -> None:
        """Take a record as `Batch.stored` gives it."""
        self._stored, self._reading = stored, reading
        found: list[tuple[int, int, str]] = []

        def note(text: str, rank: int) -> str:
            found.append((rank, len(found), text))
            return text

        self._rewritten(note)
        found.sort()
        self._places = [place for _, place, _ in found]
        self.parts = [text for _, _, text in found]
        self.read = sum(rank == _READ for rank, _, _ in found)
        """How many of the first parts are of the fields that are read."""

    def replaced(self, parts: Sequence[str]) -> dict[str, Any]:
        """The fields that change when these take the places of `parts`."""
        remaining = (text for _, text in sorted(zip(self._places, parts, strict=True)))
        new = self._rewritten(lambda _text, _rank: next(remaining))
        return {name: value for name, value in new.items() if value is not self._stored[name]}

    def _rewritten(self, change: _Change) -> dict[str, Any]:
        return {
            name: _text(value, change, _READ, self._rank)
            if name == WRITTEN
            else _value(value, change, self._rank(name))
            for name, value in self._stored.items()
        }

    def _rank(self, field: str) -> int:
        is_whole = self._reading.text_field == ALL_FIELDS
        is_read = field not in TAG_KEYS if is_whole else field in self._reading.fields
        return _READ if is_read else _UNREAD


def _value(value: Any, change: _Change, rank: int) -> Any:
    """Apply `change` to all that a value holds.

    The same object unless something in it changes. A struct's keys belong to the schema.
    """
    if isinstance(value, str):
        return _text(value, change, rank)
    if isinstance(value, dict):
        new = {
            key: _value(item, change, _UNREAD if key in TAG_KEYS else rank)
            for key, item in value.items()
        }
        return value if all(new[key] is value[key] for key in value) else new
    if isinstance(value, list | tuple):
        items = [_value(item, change, rank) for item in value]
        if all(new is old for new, old in zip(items, value, strict=True)):
            return value
        if isinstance(value, tuple):
            return tuple(items)
        if isinstance(value[0], tuple):  # The entries of a map.
            taken = {key for key, _ in value}
            pairs = zip(items, value, strict=True)
            return [(k if k == old[0] else _free(k, taken), item) for (k, item), old in pairs]
        return items
    if isinstance(value, bytes):
        if b"\0" in value:
            return value  # Such as an image.
        text = value.decode(errors="surrogateescape")
        changed = _text(text, change, rank)
        return value if changed is text else changed.encode(errors="surrogateescape")
    if isinstance(value, date):
        day = value.isoformat()[:10]
        return value if change(day, rank) == day else None
    if isinstance(value, int | float | Decimal) and (number := _number(str(value), change, rank)):
        return None if number == "null" else type(value)(number)
    return value


def _number(written: str, change: _Change, rank: int) -> str | None:
    """The JSON that takes a number's place, or None if the number stays."""
    if (
        not (whole := _WHOLE_NUMBER.fullmatch(written))
        or (new := change(whole[1], rank)) == whole[1]
    ):
        return None
    digits = re.sub(r"\D", "", new) if _DIGITS.fullmatch(new) else ""
    return digits if 0 < len(digits) <= len(whole[1]) else "null"


def _text(
    text: str, change: _Change, rank: int, rank_of_field: Callable[[str], int] | None = None
) -> str:
    """Apply `change` to a text.

    JSON stays JSON, in which only the strings and numbers that change are written anew.
    """
    if not _is_json(text):
        return text if (changed := change(text, rank)) == text else changed
    edits: list[tuple[int, int, str]] = []
    objects: list[tuple[set[str], list[tuple[int, str]]]] = []  # Its keys, and those that change.
    key = ""
    for token in _TOKEN.finditer(text):
        own = _UNREAD if key in TAG_KEYS else rank
        if written := token["string"]:
            string = json.loads(written, strict=False) if "\\" in written else written[1:-1]
            new = change(string, _KEY) if token["colon"] else _text(string, change, own)
            if token["colon"]:
                key = string
                objects[-1][0].add(key)
                rank = rank_of_field(key) if rank_of_field and len(objects) == 1 else rank
                if new != string:
                    objects[-1][1].append((len(edits), new))
            if new != string:
                edits.append((*token.span("string"), _quoted(new, written)))
        elif written := token["number"]:
            if number := _number(written, change, own):
                edits.append((*token.span(), number))
        elif token[0] in "{[":
            objects.append((set(), []))
        elif objects:
            taken, renamed = objects.pop()
            for at, name in renamed:
                start, end, _ = edits[at]
                edits[at] = start, end, _quoted(_free(name, taken), text[start:end])
    return with_replacements(text, edits) if edits else text


def _is_json(text: str) -> bool:
    if not _JSON_START.match(text):
        return False
    try:
        json.loads(text.lstrip("\ufeff"), parse_int=str, strict=False)
    except (ValueError, RecursionError):
        return False
    return True


def _quoted(text: str, like: str) -> str:
    """Write a text as a JSON string, with the sorts of escape that the old one had."""
    quoted = json.dumps(text, ensure_ascii=like.isascii() and ("\\u" in like or not text.isascii()))
    quoted = _SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", quoted)
    return (
        quoted.replace("/", "\\/") if "\\/" in like and not re.search(r"[^\\]/", like) else quoted
    )


def _free(key: str, taken: set[Any]) -> str:
    """Make a changed key differ from those that are taken.

    Two keys that become the same would leave one value.
    """
    name = key if key not in taken else f"{key} {len(taken)}"
    while name in taken:
        name += "+"
    taken.add(name)
    return name
