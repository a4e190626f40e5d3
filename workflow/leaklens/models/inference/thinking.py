"""Telling a model's thought from its answer, by the marks that chat templates put round it."""

import re
from itertools import pairwise
from typing import Any, NamedTuple

_MARKS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<seed:think>": "</seed:think>",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|inner_prefix|>": "<|inner_suffix|>",
    "<|channel>thought": "<channel|>",
}
# gpt-oss closes no thought: it starts a message on another channel.
_CHANNEL = r"(?:<\|end\|>)?(?:<\|start\|>assistant)?<\|channel\|>"
_FINAL_CHANNEL = "<|channel|>final<|message|>"
_OPENS = "|".join([*map(re.escape, _MARKS), rf"{_CHANNEL}analysis(?:<\|message\|>)?"])
_CLOSES = "|".join(map(re.escape, _MARKS.values()))
_ANSWERS = rf"{_CHANNEL}(?:final|commentary)(?:<\|message\|>)?"
_MARK = re.compile(rf"(?P<opens>{_OPENS})|(?P<closes>{_CLOSES})\s*|{_ANSWERS}")
_OPEN_AT_END = re.compile(rf"({_OPENS})\s*$")

# Templates differ in what they call this switch, and ignore the names that they do not know.
THINKING_OFF: dict[str, Any] = {"enable_thinking": False, "thinking": False, "thinking_budget": 0}
THINKING_ON: dict[str, Any] = {"enable_thinking": True, "thinking": True, "thinking_budget": -1}


class Parts(NamedTuple):
    """A text, parted into its thought and its answer."""

    thought: str
    answer: str
    answer_start: int | None
    """Where the text after the last mark starts. None while the thought is open."""


def split_thought(text: str, in_thought: bool = False) -> Parts | None:
    """Part a text into thought and answer. None for a text with no thought.

    `in_thought` says that the prompt opened one.
    """
    marks = list(_MARK.finditer(text))
    if not marks and not in_thought:
        return None
    in_thought = in_thought or marks[0].lastgroup == "closes"
    pieces: dict[bool, list[str]] = {True: [], False: []}
    start = 0
    for mark in marks:
        pieces[in_thought].append(text[start : mark.start()])
        in_thought, start = mark.lastgroup == "opens", mark.end()
    pieces[in_thought].append(text[start:])
    thought, answer = ("\n".join(filter(str.strip, pieces[side])) for side in (True, False))
    return Parts(thought.strip(), answer, None if in_thought else start)


def opens_thought(prompt: str) -> bool:
    """Whether a prompt ends with a mark that opens a thought."""
    return _OPEN_AT_END.search(prompt) is not None


def at_the_answer(prompt: str) -> str:
    """Take a prompt that ends where a reply starts past the thought, to the answer."""
    if (opening := _OPEN_AT_END.search(prompt)) and opening[1] in _MARKS:
        return f"{prompt}\n{_MARKS[opening[1]]}\n\n"
    return prompt + _FINAL_CHANNEL if prompt.endswith("<|end|><|start|>assistant") else prompt


def knows_thoughts(template: str) -> bool:
    """Whether a chat template has the marks of a thought."""
    return _MARK.search(template) is not None


def thinks_regardless(template: str) -> bool:
    """Whether a chat template knows of thoughts, and has no switch that turns them off."""
    if not knows_thoughts(template):
        return False
    from jinja2 import Environment, TemplateError  # Few plans pay for this import.

    try:
        words = [(kind, word) for _, kind, word in Environment().lex(template) if word.strip()]
    except TemplateError:
        return False  # Fetching the model says what is wrong with it.
    return not any(
        kind == "name" and word in THINKING_OFF and before != "."
        for (_, before), (kind, word) in pairwise(words)
    )
