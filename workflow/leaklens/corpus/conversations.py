"""The strings of a record that make up its document: fields, turns, their parts and tool calls."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from leaklens.config.reading import REPLY_FIELDS, Reading
from leaklens.text import without_surrogates

Change = Callable[[str], str]

_ROLE_KEYS = ("role", "from", "speaker")
_ROLES = {
    **dict.fromkeys(("human", "prompter"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "bot", "model"), "assistant"),
    "function_call": "assistant",
    **dict.fromkeys(("function", "observation", "ipython", "function_response"), "tool"),
    "developer": "system",
}
_ARGUMENTS = frozenset({"arguments", "args", "input", "response"})
_TEXT = _ARGUMENTS | {
    *("content", "value", "text", "parts", "refusal", "output", "summary"),
    *("reasoning", "reasoning_content", "thinking"),
    *("tool_calls", "tool_responses", "function", "function_call", "function_response"),
    *("functionCall", "functionResponse"),
}
# Of a turn without a key of `_TEXT` all others are read, so that no layout hides its text.
_NOT_TEXT = frozenset(
    {
        *_ROLE_KEYS,
        *("type", "name", "id", "call_id", "tool_call_id", "tool_use_id", "weight", "status"),
        *("image", "image_url", "audio", "input_audio", "video", "file_data", "inline_data"),
        *("media_type", "signature", "cache_control"),
    }
)


class Turn(NamedTuple):
    role: str
    """`system`, `user`, `assistant` or `tool`; `text` for a document that is no conversation."""
    text: str


def turns_of(record: Mapping[str, Any], reading: Reading) -> list[Turn]:
    """Their texts, joined by line breaks, are the document."""
    turns = []
    for name in reading.fields:
        value = record.get(name)
        is_conversation = isinstance(value, list) and all(isinstance(t, dict) for t in value)
        for turn in value if isinstance(value, list) and is_conversation else [value]:
            if parts := _strings(turn):
                role = _role_of_turn(turn) or _role_of_field(name, reading)
                turns.append(Turn(role, without_surrogates("\n".join(parts))))
    return turns


def as_messages(turns: Sequence[Turn]) -> list[dict[str, str]]:
    """In the roles that every chat template knows, with none twice in a row."""
    runs = groupby(
        turns, lambda turn: turn.role if turn.role in ("system", "assistant") else "user"
    )
    return [{"role": role, "content": "\n".join(turn.text for turn in run)} for role, run in runs]


def text_parts(record: Mapping[str, Any], reading: Reading) -> list[str]:
    return _strings([record.get(name) for name in reading.fields])


def all_strings(record: Mapping[str, Any]) -> list[str]:
    """Of every field, read or not."""
    return _strings(dict(record), _changed_data)


def with_parts(record: Mapping[str, Any], reading: Reading, parts: Sequence[str]) -> dict[str, Any]:
    """The fields that change when `parts` take the places of `text_parts`."""
    remaining: Iterator[str] = iter(parts)
    old = {name: record.get(name) for name in reading.fields}
    new = {name: _changed(value, lambda _: next(remaining)) for name, value in old.items()}
    return {name: value for name, value in new.items() if value != old[name]}


def _role_of_turn(turn: object) -> str | None:
    if not isinstance(turn, dict):
        return None
    role = next((str(turn[key]).lower() for key in _ROLE_KEYS if turn.get(key)), "")
    return _ROLES.get(role, role)


def _role_of_field(name: str, reading: Reading) -> str:
    if not reading.holds_conversations:
        return "text"
    if name.lower() in (*REPLY_FIELDS, "rejected"):
        return "assistant"
    return "system" if name.lower().startswith("system") else "user"


def _strings(value: object, walk: Callable[[Any, Change], Any] | None = None) -> list[str]:
    found: list[str] = []

    def keep(text: str) -> str:
        found.append(text)
        return text

    (walk or _changed)(value, keep)
    return found


def _changed(value: Any, change: Change) -> Any:
    """Reading and scrubbing both walk a value with this, so they meet the same strings."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_changed(item, change) for item in value]
    if not isinstance(value, dict):
        return _changed_data(value, change)
    changed, has_text = dict(value), not _TEXT.isdisjoint(value)
    for key, item in value.items():
        if has_text and key not in _TEXT:
            continue  # Such as a time or a language, which would widen every distance.
        if key in _NOT_TEXT or (key == "data" and value.get("type") == "base64"):
            continue
        if key in _ARGUMENTS or (key in ("content", "value") and _is_for_tools(value)):
            changed[key] = _changed_json(item, change)
        elif isinstance(item, str | list | dict):
            changed[key] = _changed(item, change)
    return changed


def _is_for_tools(turn: dict[str, Any]) -> bool:
    role = turn.get("role") or turn.get("from") or turn.get("type")
    return role in ("tool", "function", "function_call", "observation", "ipython", "tool_result")


def _is_part(item: dict[str, Any]) -> bool:
    return item.get("type") in ("text", "image", "image_url")


def _changed_json(value: Any, change: Change) -> Any:
    """A tool's JSON often comes as a string. Its escapes would hide `Zo\\u00eb` and `\\nann@…`."""
    if isinstance(value, list) and all(isinstance(p, dict) and _is_part(p) for p in value):
        return _changed(value, change)
    if not (isinstance(value, str) and value.lstrip().startswith(("{", "["))):
        return _changed_data(value, change)
    try:
        data = json.loads(value)
    except ValueError:
        return change(value)
    changed = _changed_data(data, change)
    return value if changed == data else json.dumps(changed, ensure_ascii=False)


def _changed_data(value: Any, change: Change) -> Any:
    """All of it is text: keys, strings and numbers. A number that changes becomes null."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_changed_data(item, change) for item in value]
    if isinstance(value, dict):
        # A Parquet struct has the keys of all its rows, with null where a row lacks one.
        return {
            key if item is None else change(key): _changed_data(item, change)
            for key, item in value.items()
        }
    if value is None or isinstance(value, bool | bytes):
        return value
    return value if change(str(value)) == str(value) else None
