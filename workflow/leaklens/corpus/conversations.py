"""The strings of a record that make up its document: fields, turns, their parts and tool calls."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby
from typing import Any, NamedTuple

from leaklens.base.text import without_surrogates
from leaklens.corpus.reading import ALL_FIELDS, CONVERSATION_FIELDS, REPLY_FIELDS, Reading

ROLE_KEYS = ("role", "from", "speaker")
_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    **dict.fromkeys(("human", "prompter"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "bot", "model"), "assistant"),
    "function_call": "assistant",
    **dict.fromkeys(("function", "observation", "ipython", "function_response"), "tool"),
    "developer": "system",
}
_SYSTEM_FIELDS = ("system", "tools", "functions")
_ASKING_FIELDS = ("instruction", "context", "prompt", "question", "query", "input", "user", "human")
_ANSWERING_FIELDS = (*REPLY_FIELDS, "rejected")
DIALOGUE_FIELDS = ("history", *CONVERSATION_FIELDS, "dialog", "utterances")

# What a tool is given or gives back. Its keys and numbers are text too.
_ARGUMENTS = frozenset({"arguments", "args", "input", "response", "parameters", "observation"})
# These hold a turn's text, or objects that do. Their own keys are layout.
_LAYOUT = frozenset(
    {
        *("content", "value", "text", "parts", "refusal", "output", "summary"),
        *("reasoning", "reasoning_content", "thinking", "source"),
        *("tool_calls", "tool_responses", "function", "function_call", "function_response"),
        *("functionCall", "functionResponse"),
    }
)
_NAMES_OF_LAYOUT = frozenset({*_LAYOUT, *_ASKING_FIELDS, *_ANSWERING_FIELDS, *DIALOGUE_FIELDS})
_NEVER_TEXT = frozenset(
    {
        *("image", "images", "image_url", "audio", "audios", "input_audio", "video", "videos"),
        *("file_data", "inline_data", "fileData", "inlineData", "cache_control", "weight"),
        *("timestamp", "created", "created_at", "create_time", "updated_at", "update_time"),
    }
)
TAG_KEYS = frozenset(
    {
        *ROLE_KEYS,
        *("type", "status", "lang", "language", "model", "finish_reason", "signature"),
        *("id", "uuid", "call_id", "tool_call_id", "tool_use_id", "turn_id", "message_id"),
        *("conversation_id", "parent_id", "prompt_id", "media_type", "mime_type"),
    }
)
"""Left out only while the value is one word of ASCII: `from` may as well hold an address."""
_TAG = re.compile(r"[\w.:/+=-]*", re.ASCII)
# Shorter numbers are scores, counts and token ids.
_SMALLEST_IDENTIFIER = 10**6

_JSON_STRING = re.compile(r'(?P<before>[{\[,:]\s*+)"(?P<inner>(?:[^"\\\n]|\\.)*+)"(?=\s*+[,:}\]])')
_UNICODE_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_DATA_ADDRESS = re.compile(r"data:(?:image|audio|video)/[\w.+-]+;base64,[\w+/=]*\Z")
_TURNS_IN_JSON = re.compile(r'\s*\[\s*\{\s*"')


class Turn(NamedTuple):
    """One speaker's text in a document."""

    role: str
    """`system`, `user`, `assistant` or `tool`; `text` for what is no part of a conversation."""
    text: str


def turns_of(
    record: Mapping[str, Any], reading: Reading, *, as_written: bool = False, named: bool = False
) -> list[Turn]:
    """Part a record into turns, whose texts, joined by line breaks, are the document.

    `as_written` leaves JSON and its escapes as a chat template would be given them. `named` adds
    each field's name on a line before its value, since `phone` may be all that tells what that is.
    """
    walk = _Walk(as_written=as_written, with_names=named)
    walk.record(record, reading)
    return [Turn(role, without_surrogates("\n".join(parts))) for role, parts in walk.turns if parts]


def as_messages(turns: Sequence[Turn]) -> list[dict[str, str]]:
    """Put turns into the roles that every chat template knows, with none twice in a row."""
    runs = groupby(
        turns, lambda turn: turn.role if turn.role in ("system", "assistant") else "user"
    )
    return [{"role": role, "content": "\n".join(turn.text for turn in run)} for role, run in runs]


def template_arguments(record: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield the `turns` and `tools` of each conversation that has more than roles and texts."""
    fields = {name: value for name, value in record.items() if _is_messages(value)}
    for name, messages in fields.items():
        if name in ("chosen", "rejected"):
            messages = [*fields.get("prompt", []), *messages]
        # A Parquet struct has the keys of all its rows, with null where a row lacks one.
        messages = [{k: v for k, v in one.items() if v is not None} for one in messages]
        tools = record.get("tools") if isinstance(record.get("tools"), list) else None
        plain = as_messages([Turn(one["role"], str(one.get("content"))) for one in messages])
        if tools or messages != plain or len(fields) > 1:
            yield {"turns": messages, "tools": tools}


def _is_messages(value: object) -> bool:
    return isinstance(value, list) and all(
        isinstance(one, dict) and isinstance(one.get("role"), str) for one in value or [None]
    )


def text_parts(record: Mapping[str, Any], reading: Reading) -> list[str]:
    """The strings of a record that, joined by line breaks, are its document."""
    walk = _Walk()
    walk.record(record, reading)
    return [part for _, parts in walk.turns for part in parts]


def unread_strings(record: Mapping[str, Any], reading: Reading) -> dict[str, list[str]]:
    """What is no part of the document, by its field: `notes`, or `messages.id` inside a turn."""
    walk = _Walk()
    read = walk.record(record, reading)
    unread: dict[str, list[str]] = {}
    for name, value in [*walk.left_out, *(one for one in record.items() if one[0] not in read)]:
        unread.setdefault(name, []).extend(_leaves(value))
    return unread


def unescaped(text: str) -> str:
    """Undo the escapes of JSON in a text, which would hide `Zo\\u00eb` and `\\nann@…`."""
    if "\\" not in text:
        return text

    def decoded(string: re.Match[str]) -> str:
        inner = _parsed(f'"{string["inner"]}"') if "\\" in string["inner"] else None
        return string[0] if inner is None else f'{string["before"]}"{inner}"'

    text = _JSON_STRING.sub(decoded, text)
    return _UNICODE_ESCAPES.sub(lambda escapes: _parsed(f'"{escapes[0]}"'), text)


class _Walk:
    """Goes through one record, and sorts its strings into `turns` and what is `left_out`."""

    def __init__(self, *, as_written: bool = False, with_names: bool = False) -> None:
        self._as_written, self._with_names = as_written, with_names
        self._name, self._named = "", list[str]()
        self.turns: list[tuple[str, list[str]]] = []
        self.left_out: list[tuple[str, Any]] = []

    def record(self, record: Mapping[str, Any], reading: Reading) -> list[str]:
        """Read a record, and return the names of the fields that were read."""
        if reading.is_one_text and isinstance(text := record.get(reading.fields[0]), str):
            self.turns.append(("text", [text]))
            return reading.fields
        if _is_usual_chat(record, reading):  # The same as below, in a fifth of the time.
            read = str if self._as_written else unescaped
            self.turns += ((turn["role"], [read(turn["content"])]) for turn in record["messages"])
            return ["messages"]
        roles, self._named = _roles_of_fields(record, reading), reading.fields
        for name, role in roles.items():
            self._name = name
            is_dialogue = name.lower() in DIALOGUE_FIELDS or reading.text_field == name
            self._field(record.get(name), role, is_dialogue)
        return list(roles)

    def _field(self, value: Any, role: str, is_dialogue: bool) -> None:
        value = turns_in_json(value) or value
        if not isinstance(value, list):
            self._turn(value, role)
        elif is_dialogue and all(isinstance(item, str) for item in value):
            for number, text in enumerate(value):
                self._turn(text, "assistant" if number % 2 else "user")
        elif all(isinstance(item, list) for item in value):
            for exchange in value:
                self._field(exchange, role, is_dialogue)
        else:
            for item in value:
                self._turn(item, role)

    def _turn(self, value: Any, role: str) -> None:
        if not isinstance(value, dict):
            self.turns.append((role, [self._name] * self._tells(self._name, value)))
            if self._name in self._named and not isinstance(value, str | list):
                self._data(value)  # A field that is named is read, however short a number.
            else:
                self._value(value)
            return
        own_role, keys = role_of_turn(value), _keys(value)
        if own_role is None and any(key in DIALOGUE_FIELDS for key in keys):
            for key, item in value.items():
                if self._is_read(value, key):
                    self._field(item, role, True)
            return
        self.turns.append((own_role or role, []))
        has_answer = any(key in _ANSWERING_FIELDS for key in keys)
        self._object(value, is_exchange=own_role is None and len(keys) > 1 and has_answer)

    def _object(self, value: dict[Any, Any], *, is_exchange: bool = False) -> None:
        for key, item in value.items():
            if not self._is_read(value, key):
                continue
            if not _TAG.fullmatch(str(key)):
                self._string(str(key))  # No layout has such a key: it is data, such as a name.
            if is_exchange:
                self.turns.append((_role_of_name(str(key)), []))
            if self._tells(key, item):
                self._string(str(key))
            is_result = key in ("content", "value") and _is_for_tools(value)
            if is_result or (key in _ARGUMENTS and not is_exchange):
                self._tool(item)
            elif key in _LAYOUT or not isinstance(item, dict) or role_of_turn(item):
                self._value(item)
            else:
                self._data(item)

    def _tells(self, name: str, value: Any) -> bool:
        """Whether to put a field's name before its value. Those of a dialogue say nothing of it."""
        return self._with_names and value is not None and name not in _NAMES_OF_LAYOUT

    def _is_read(self, value: dict[Any, Any], key: str) -> bool:
        if value[key] is None:
            return False
        if _is_left_out(value, key):
            self.left_out.append((f"{self._name}.{key}", value[key]))
            return False
        return True

    def _value(self, value: Any) -> None:
        if isinstance(value, list):
            for item in value:
                self._value(item)
        elif isinstance(value, dict):
            self._object(value)
        elif isinstance(value, int | float) and not abs(value) >= _SMALLEST_IDENTIFIER:
            self.left_out.append((self._name, value))
        else:
            self._data(value)

    def _tool(self, value: Any) -> None:
        """Read what a tool is given or gives back. Its JSON often comes as a string."""
        if isinstance(value, list) and all(_is_part(item) for item in value):
            self._value(value)
            return
        is_json = isinstance(value, str) and value.lstrip().startswith(("{", "["))
        data = _parsed(value) if is_json and not self._as_written else None
        self._data(value if data is None else data)

    def _data(self, value: Any) -> None:
        """Read all of a value as text: its keys, strings and numbers."""
        if isinstance(value, str):
            self._string(value if self._as_written else unescaped(value))
        elif self._as_written and isinstance(value, list | dict):
            self._string(json.dumps(value, ensure_ascii=False, default=str))
        elif isinstance(value, list):
            for item in value:
                self._data(item)
        elif isinstance(value, dict):
            for key, item in value.items():
                # A Parquet struct has the keys of all its rows, with null where a row lacks one.
                if item is not None:
                    self._data(key)
                    self._data(item)
        elif (text := _text_of(value)) is not None:
            self._string(text)

    def _string(self, text: str) -> None:
        self.turns[-1][1].append(text)


def _roles_of_fields(record: Mapping[str, Any], reading: Reading) -> dict[str, str]:
    """The fields that are read, in their order, each with the role of text that names none."""
    is_whole = reading.text_field == ALL_FIELDS
    names = reading.fields
    if is_whole:
        names = [name for name in _keys(record) if not _is_left_out(record, name)]
    spoken = [name for name in names if _holds_turns(record.get(name))]
    asks = [name for name in names if name.lower() in (*_ASKING_FIELDS, *DIALOGUE_FIELDS)]
    answers = [name for name in names if name.lower() in REPLY_FIELDS]
    if not (
        spoken
        or reading.holds_conversations
        or any(name.lower() in DIALOGUE_FIELDS for name in names)
        or (is_whole and answers and any(n.lower() not in _ANSWERING_FIELDS for n in names))
    ):
        return dict.fromkeys(names, "text")
    if not is_whole:
        return {name: _role_of_name(name) for name in names}

    # A record's keys come in any order. A trainer puts them in that of the dialogue.
    def place(name: str) -> tuple[int, int]:
        key = name.lower()
        if key.startswith(_SYSTEM_FIELDS) or key == "history":
            return 0, key == "history"
        if key in _ASKING_FIELDS:
            return 1, _ASKING_FIELDS.index(key)
        if key in _ANSWERING_FIELDS:
            return 3, 0
        return (2, 0) if name in spoken or name in asks or not (spoken or asks) else (4, 0)

    return {
        name: "text" if place(name)[0] == 4 else _role_of_name(name)
        for name in sorted(names, key=place)
    }


def _is_usual_chat(record: Mapping[str, Any], reading: Reading) -> bool:
    """Whether it holds `messages` with a role and a text each, and nothing else."""
    if len(record) > 1 or reading.text_field not in (ALL_FIELDS, "messages"):
        return False
    return isinstance(turns := record.get("messages"), list) and all(
        isinstance(turn, dict)
        and len(turn) == 2
        and turn.get("role") in ("system", "user", "assistant")
        and isinstance(text := turn.get("content"), str)
        and not text.startswith("data:")
        for turn in turns
    )


def _role_of_name(name: str) -> str:
    if name.lower() in _ANSWERING_FIELDS:
        return "assistant"
    return "system" if name.lower().startswith(_SYSTEM_FIELDS) else "user"


def role_of_turn(turn: Mapping[str, Any]) -> str | None:
    """The role that a turn names, by its usual name if it has one. None if it names none."""
    role = next((str(turn[key]).strip().lower() for key in ROLE_KEYS if turn.get(key)), None)
    return _ROLES.get(role or "", role)


def _holds_turns(value: Any) -> bool:
    value = turns_in_json(value) or value
    return any(
        role_of_turn(item) in _ROLES or (len(keys := _keys(item)) > 1 and _has_reply(keys))
        for item in (value if isinstance(value, list) else [value])
        if isinstance(item, dict)
    )


def _has_reply(keys: Sequence[str]) -> bool:
    return any(key in REPLY_FIELDS for key in keys)


def turns_in_json(value: Any) -> list[Any] | None:
    """Parse a conversation that is stored as one string, as in a CSV cell. Else None."""
    if not (isinstance(value, str) and _TURNS_IN_JSON.match(value)):
        return None
    turns = _parsed(value) or [None]
    return turns if all(isinstance(t, dict) and role_of_turn(t) in _ROLES for t in turns) else None


def _keys(value: Mapping[str, Any]) -> list[str]:
    return [key for key, item in value.items() if item is not None]


def _is_left_out(owner: Mapping[str, Any], key: str) -> bool:
    value = owner[key]
    if key in _NEVER_TEXT or (key == "data" and owner.get("type") == "base64"):
        return True
    if isinstance(value, str) and _DATA_ADDRESS.match(value):
        return True
    # Beside a role or arguments, a name is that of a tool.
    is_tag = str(key).lower() in TAG_KEYS or (
        key == "name" and bool(role_of_turn(owner) or not _ARGUMENTS.isdisjoint(_keys(owner)))
    )
    return (
        is_tag and not isinstance(value, list | dict) and bool(_TAG.fullmatch(str(value).strip()))
    )


def _is_for_tools(turn: dict[str, Any]) -> bool:
    role = turn.get("role") or turn.get("from") or turn.get("type")
    return role in ("tool", "function", "function_call", "observation", "ipython", "tool_result")


def _is_part(item: Any) -> bool:
    return isinstance(item, dict) and item.get("type") in ("text", "image", "image_url")


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _text_of(value: Any) -> str | None:
    """The text of a value that is no string, list or object. None if it has none."""
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        return None if "\ufffd" in text or "\0" in text else text
    if isinstance(value, date):
        return value.isoformat()
    return None if value is None or isinstance(value, bool) else str(value)


def _leaves(value: Any) -> Iterator[str]:
    """Every key, string and number, at any depth."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            waiting += reversed(
                [one for pair in item.items() if pair[1] is not None for one in pair]
            )
        elif isinstance(item, list | tuple):
            waiting += reversed(item)
        elif (text := item if isinstance(item, str) else _text_of(item)) is not None:
            yield unescaped(text)
