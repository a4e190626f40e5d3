"""Whether a shard's documents differ from those that earlier releases read in it.

They read a turn's known keys alone, and undid JSON escapes only for tools. Results that they stored
hold for a shard in which that made no difference.
"""

import json
from collections.abc import Iterator
from typing import Any

from leaklens.base.text import without_surrogates
from leaklens.corpus.reading import ALL_FIELDS
from leaklens.corpus.shard import Shard

_ARGUMENTS = {"arguments", "args", "input", "response"}
_READ = _ARGUMENTS | {
    *("content", "value", "text", "parts", "refusal", "output", "summary"),
    *("reasoning", "reasoning_content", "thinking", "functionCall", "functionResponse"),
    *("tool_calls", "tool_responses", "function", "function_call", "function_response"),
}
_SKIPPED = {
    *("role", "from", "speaker", "type", "name", "id", "call_id", "tool_call_id", "tool_use_id"),
    *("image", "image_url", "audio", "input_audio", "video", "file_data", "inline_data"),
    *("weight", "status", "media_type", "signature", "cache_control"),
}
_TOOLS = ("tool", "function", "function_call", "observation", "ipython", "tool_result")


def has_plain_texts(shard: Shard) -> bool:
    """Judged by its first records. Every release reads such a shard alike."""
    name = shard.reading.fields[0]
    return shard.reading.is_one_text and not any(
        isinstance(record.get(name), list) for record in shard.first_records
    )


def reads_differently(shard: Shard) -> bool:
    """Reads up to the first document that differs."""
    return shard.reading.text_field == ALL_FIELDS or any(
        text != _text([batch.record(line).get(name) for name in shard.reading.fields])
        for batch in shard.batches()
        for line, text, _ in batch.documents()
    )


def _text(values: list[Any]) -> str | None:
    """None for a dialogue of bare strings, which was a bad line."""
    first, *others = values
    if not others and isinstance(first, list) and not all(isinstance(t, dict) for t in first):
        return None
    return without_surrogates("\n".join(_strings(values)))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        yield from (text for item in value for text in _strings(item))
        return
    if not isinstance(value, dict):
        yield from _data(value)
        return
    for_tools = (value.get("role") or value.get("from") or value.get("type")) in _TOOLS
    for key in [key for key in value if key in _READ] or value:
        item = value[key]
        if key in _SKIPPED or (key == "data" and value.get("type") == "base64"):
            continue
        if key in _ARGUMENTS or (for_tools and key in ("content", "value")):
            yield from _of_tool(item)
        elif isinstance(item, str | list | dict):
            yield from _strings(item)


def _of_tool(value: Any) -> Iterator[str]:
    kinds = ("text", "image", "image_url")
    if isinstance(value, list) and all(
        isinstance(p, dict) and p.get("type") in kinds for p in value
    ):
        return _strings(value)
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            return iter([value])
    return _data(value)


def _data(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [one for pair in value.items() if pair[1] is not None for one in pair]
    if isinstance(value, list):
        yield from (text for item in value for text in _data(item))
    elif not (value is None or isinstance(value, bool | bytes)):
        yield str(value)
