"""JSON records, one a line or as one array, with every value as the text that was written."""

import json
import re
from collections.abc import Iterator

from leaklens.base import InputError

# White space, commas, comment lines and the fences of text that was pasted from Markdown.
_BETWEEN_RECORDS = re.compile(r"(?:[\s,\ufeff\x1e]|(?:#|//|```)[^\r\n]*)*+")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)


def is_json(text: str) -> bool:
    """Whether a text starts with a JSON object, or with an array of them."""
    start = _skip(text, 0)
    return text.startswith("{", _skip(text, start + 1) if text.startswith("[", start) else start)


def json_records(
    text: str, source: str, example: str = '{"subject": "...", "object": "..."}'
) -> Iterator[tuple[int, dict[str, object]]]:
    """Each object with the line on which it starts. Numbers stay text: 1.50 is not 1.5."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
    position = _skip(text, 0)
    if text.startswith("[", position) and text.endswith("]"):
        text = text[:-1]
        position = _skip(text, position + 1)
    line, counted = 1, 0
    while position < len(text):
        line += text.count("\n", counted, position)
        counted = position
        try:
            record, end = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError):
            record, end = None, position
        if not isinstance(record, dict):
            raise InputError(
                f"{source}, line {line}: not a valid JSON object. Write one object a line, such as "
                f"{example}."
            )
        yield line, record
        position = _skip(text, end)


def cell_text(value: object) -> str:
    """Return a JSON value as the text of a cell."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _skip(text: str, position: int) -> int:
    gap = _BETWEEN_RECORDS.match(text, position)
    return gap.end() if gap else position
