"""All that a caller of a server gets to read in its response, and why the text ended."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from leaklens.base.text import without_surrogates
from leaklens.models.inference.thinking import split_thought

_ENDED = {"stop", "tool_calls", "function_call", "eos", "eos_token", "stop_sequence", "end_turn"}
_FILTERED = {"content_filter", "refusal", "safety", "recitation", "sensitive"}
_THOUGHTS = ("reasoning_content", "reasoning", "reasoning_details", "thinking")
# All else in a message is read, so that text under a key that is new to us is not missed.
_NOT_SAID = {"role", "type", "id", "index", "format", "signature", "tool_call_id", "data"}
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


class ServerAnswer(NamedTuple):
    """What a server answered to one question, and why its text ended."""

    text: str
    tokens: int | None
    """If the server counts them."""
    finish: str
    thinking: str | None = None


def read_response(response: dict[str, Any], most_tokens: int) -> ServerAnswer:
    """Read the answer out of a response in the form of OpenAI's completions or chat completions."""
    choice, usage = response["choices"][0], response.get("usage") or {}
    message = choice.get("message") or {"content": choice.get("text")}
    pieces = list(_pieces(message, is_thought=False))
    text, in_thought = _joined(piece for is_thought, piece in pieces if not is_thought), False
    thoughts = [piece for is_thought, piece in pieces if is_thought]
    # Some servers leave the thought in the text.
    if "message" in choice and (parts := split_thought(text)):
        text, in_thought = parts.answer, parts.answer_start is None
        thoughts.append(parts.thought)
    tokens, reason = usage.get("completion_tokens"), str(choice.get("finish_reason") or "").lower()
    if reason in _FILTERED or (message.get("refusal") and not message.get("content")):
        finish = "filtered"
    elif (not reason or reason in _ENDED) and tokens != most_tokens:
        finish = "end"
    elif not text.strip() and (in_thought or any(thoughts) or hidden_thought(response)):
        finish = "thinking"
    else:
        finish = "length"
    return ServerAnswer(text, tokens, finish, _joined(thoughts) or None)


def read_scores(choice: Any, tokens: int) -> tuple[list[float], list[float]] | None:
    """Read the log-probability of each token of a prompt but the first, and that of the likeliest.

    None if the choice does not hold them.
    """
    try:
        own, tops = (
            choice["logprobs"][key][1:tokens] for key in ("token_logprobs", "top_logprobs")
        )
        best = [max(chosen, *top.values()) for chosen, top in zip(own, tops, strict=True)]
    except (TypeError, KeyError, ValueError, AttributeError):
        return None
    return (own, best) if len(own) == tokens - 1 else None


def hidden_thought(response: dict[str, Any]) -> int:
    """Count the tokens of a thought that the server reports, and may not show."""
    details = (response.get("usage") or {}).get("completion_tokens_details") or {}
    return details.get("reasoning_tokens") or 0


def _pieces(value: Any, is_thought: bool) -> Iterator[tuple[bool, str]]:
    if isinstance(value, str):
        yield is_thought, value
    elif isinstance(value, list):
        if value and all(isinstance(part, dict) and part.get("type") == "text" for part in value):
            texts = [_joined(text for _, text in _pieces(part, is_thought)) for part in value]
            yield is_thought, "".join(texts)
            # A part may end within an address, or just before one. Both readings are kept.
            if "".join(texts).split() != "\n".join(texts).split():
                yield is_thought, "\n".join(texts)
        else:
            for part in value:
                yield from _pieces(part, is_thought)
    elif isinstance(value, dict):
        is_thought = is_thought or value.get("type") in _THOUGHTS
        for key in sorted(value.keys() - _NOT_SAID, key=lambda key: (key != "content", key)):
            if key in ("arguments", "input"):
                yield is_thought, _unescaped(value[key])
            else:
                yield from _pieces(value[key], is_thought or key in _THOUGHTS)


def _unescaped(arguments: object) -> str:
    """Undo the JSON escapes in a tool call's arguments.

    By pattern, since arguments that were cut short are no JSON. They may hold JSON in turn.
    """
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    for _ in range(2):
        text = _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
    return text


def _joined(pieces: Iterable[str]) -> str:
    return without_surrogates("\n".join(dict.fromkeys(filter(None, pieces))))
