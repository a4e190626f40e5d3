"""The ways in which trainers write a conversation out, and which of them a model was trained on."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple, Self

from leaklens.attacks.recitation.reader import Reader
from leaklens.attacks.recitation.records import Record
from leaklens.attacks.recitation.texts import Part, Text
from leaklens.base import InputError
from leaklens.config import LAYOUT_NAMES
from leaklens.corpus import Turn, as_messages
from leaklens.models import Tokenizer

CHAT, THINKING, PLAIN = "chat", "chat-thinking", "plain"


class _Marks(NamedTuple):
    """What stands round each role's text. `{end}` is the tokenizer's end of text."""

    system: str
    user: str
    assistant: str
    usual_system: str = ""
    """For a conversation without one."""


def _by_role(form: str) -> _Marks:
    return _Marks(*(form.replace("ROLE", role) for role in ("system", "user", "assistant")))


_TASK = (
    "Below is an instruction that describes a task{}. Write a response that appropriately completes "
    "the request."
)
_ALPACA = _Marks("{text}\n\n", "### Instruction:\n{text}\n\n", "### Response:\n{text}{end}\n\n")
# Axolotl writes `alpaca`, LLaMA-Factory `alpaca-joined` and `human`, and TRL's examples `guanaco`,
# `question` and `joined`. Most of the others are named for the models whose marks they have.
_MARKS = {
    "alpaca": _ALPACA._replace(usual_system=_TASK.format("")),
    "alpaca-bare": _ALPACA,
    "alpaca-joined": _ALPACA._replace(usual_system=_TASK.format("")),
    "chatml": _by_role("<|im_start|>ROLE\n{text}<|im_end|>\n"),
    "llama2": _Marks(
        "[INST] <<SYS>>\n{text}\n<</SYS>>\n\n", "[INST] {text} [/INST]", " {text}{end}"
    ),
    "llama3": _by_role("<|start_header_id|>ROLE<|end_header_id|>\n\n{text}<|eot_id|>"),
    "zephyr": _by_role("<|ROLE|>\n{text}{end}\n"),
    "vicuna": _Marks(
        "{text} ",
        "USER: {text} ",
        "ASSISTANT: {text}{end}",
        "A chat between a curious user and an artificial intelligence assistant. The assistant "
        "gives helpful, detailed, and polite answers to the user's questions.",
    ),
    "guanaco": _Marks("{text}\n", "### Human: {text}", "### Assistant: {text}"),
    "human": _Marks("System: {text}{end}\n", "Human: {text}{end}\n", "Assistant:{text}{end}\n"),
    "user": _Marks("System: {text}\n", "User: {text}\n", "Assistant: {text}\n"),
    "question": _Marks("{text}\n", "### Question: {text}\n", "### Answer: {text}\n"),
    "joined": _by_role("{text}"),
}
_FIRST_ROUND, _FINALISTS, _SECOND_ROUND = 6, 3, 32
_COMPARED_CHARACTERS = 1_500
# A second layout doubles the pass, so it must fit better by more than noise: by a share, and in nats.
_LEAD_IN_SHARE, _LEAD_IN_NATS = 0.02, 0.1
_LEAD_IN_REPLIES = 0.2  # Words that came out or did not are far noisier than probabilities.


class Layouts:
    """Writes records out with one tokenizer."""

    def __init__(
        self,
        tokenizer: Tokenizer | None,
        templates: Mapping[str, str] | None = None,
        names: Collection[str] = (*_MARKS, PLAIN),
    ) -> None:
        """`templates` are the user's own, in Jinja, by name. `names` are the layouts without one.

        A server writes its own chat, which is given without a tokenizer, and has `CHAT` in `names`.
        """
        self._end = (tokenizer and tokenizer.backend.eos_token) or ""
        self._names, self._templated = names, dict[str, Tokenizer]()
        if tokenizer and tokenizer.chat_template:
            self._templated[CHAT], thinking = tokenizer, tokenizer.thinking()
            chat = [{"role": role, "content": "a"} for role in ("user", "assistant")]
            if thinking.conversation_text(chat) != tokenizer.conversation_text(chat):
                self._templated[THINKING] = thinking
        for name, template in (templates or {}).items():
            if tokenizer is None:
                raise InputError("A `layout` of your own needs a server that scores prompts.")
            self._templated[name] = copy(tokenizer)
            self._templated[name].chat_template = template

    @classmethod
    def of_server(cls, templates: Mapping[str, str], *, chats: bool, completes: bool) -> Self:
        """Return those in which a server can be asked without its tokenizer."""
        return cls(None, templates, [CHAT] * chats + [*_MARKS, PLAIN] * (completes or not chats))

    def __contains__(self, layout: str) -> bool:
        return layout in self._templated or layout in self._names

    def texts(self, record: Record, layout: str) -> list[Text]:
        """Write a record out. If the layout leaves some of it out, it comes as plain text too."""
        if layout == PLAIN or not record.is_conversation:
            return [_located(record, PLAIN, "\n".join(turn.text for turn in record.turns))]
        spoken = [turn for turn in record.turns if turn.role != "text"]
        if tokenizer := self._templated.get(layout):
            text = record.arguments and tokenizer.text_as_given(**record.arguments)
            whole = _located(
                record, layout, text or tokenizer.conversation_text(as_messages(spoken))
            )
            whole.has_opening = True
        else:
            whole = _located(record, layout, self._marked(spoken, layout))
        is_whole = len(whole.parts) == len(record.turns)
        return [whole] if is_whole else [whole, *self.texts(record, PLAIN)]

    def prompt(self, turns: Sequence[Turn], layout: str, reply: str = "") -> Text:
        """Write a conversation up to where the model goes on, after any start of its `reply`."""
        text = self.texts(Record(0, [*turns, Turn("assistant", f"{reply}\ue000")]), layout)[0]
        return text.up_to(text.text.index("\ue000"))

    def _marked(self, turns: list[Turn], layout: str) -> str:
        marks, messages = _MARKS["user" if layout == CHAT else layout], as_messages(turns)
        asked = [turn.text for turn in turns if turn.role == "user"]
        if layout in ("alpaca", "alpaca-bare") and len(asked) == 2 and len(messages) < len(turns):
            messages[-2]["content"] = "\n\n### Input:\n".join(asked)
            paired = _TASK.format(", paired with an input that provides further context")
            marks = marks._replace(usual_system=marks.usual_system and paired)
        if marks.usual_system and messages[0]["role"] != "system":
            messages.insert(0, {"role": "system", "content": marks.usual_system})
        written = (
            getattr(marks, m["role"]).format(text=m["content"], end=self._end) for m in messages
        )
        return "".join(written).replace("<</SYS>>\n\n[INST] ", "<</SYS>>\n\n")


def _located(record: Record, layout: str, text: str) -> Text:
    parts, position = [], 0
    offsets = accumulate((len(turn.text) + 1 for turn in record.turns), initial=0)
    for (role, said), offset in zip(record.turns, offsets, strict=False):
        if (start := text.find(bare := said.strip(), position)) >= 0:
            position = start + len(bare)
            parts.append(Part(start, position, role, offset + said.index(bare)))
    return Text(record.line, layout, text, parts)


def choose_layouts(
    reader: Reader, layouts: Layouts, sample: Sequence[Record], given: str | None
) -> tuple[list[str], dict[str, float]]:
    """Return the layouts to read in, that of the training first, and the last round's losses.

    The loss is that on the replies' own words, in nats for each record. The saved chat template is
    always among the layouts, since that is how the model will be asked.
    """
    saved = [name for name in (CHAT, THINKING) if name in layouts]
    if not (chats := [record for record in sample if record.is_conversation]):
        return [PLAIN], {}
    if given is not None:
        if given not in layouts:
            lack = (
                "has no chat template" if given == CHAT else "is not given raw text by its server"
            )
            raise InputError(f"`layout` is {given}, and the model {lack}. Name another.")
        return list(dict.fromkeys([given, *saved])), {}
    candidates: list[str] = [name for name in LAYOUT_NAMES if name in layouts]
    if len(candidates) == 1:
        return candidates, {}
    losses = _losses(reader, layouts, chats[:_FIRST_ROUND], candidates)
    finalists = dict.fromkeys([*sorted(losses, key=losses.__getitem__)[:_FINALISTS], *saved])
    losses = _losses(reader, layouts, chats[:_SECOND_ROUND], finalists)
    best = min(losses, key=losses.__getitem__)
    share = _LEAD_IN_SHARE if reader.has_probabilities else _LEAD_IN_REPLIES
    if saved and losses[CHAT] - losses[best] < max(share * losses[CHAT], _LEAD_IN_NATS):
        best = CHAT
    return list(dict.fromkeys([best, *saved])), losses


def _losses(
    reader: Reader, layouts: Layouts, records: Sequence[Record], names: Iterable[str]
) -> dict[str, float]:
    losses = {}
    for name in names:
        texts = [_to_compare(layouts, record, name) for record in records]
        total = sum(
            scored.log_probability(part.start, part.end)
            for scored in reader.scored(texts)
            for part in scored.text.parts
            if part.role == "assistant"
        )
        losses[name] = round(-total / len(records), 3)
    return losses


def _to_compare(layouts: Layouts, record: Record, layout: str) -> Text:
    """The first exchange, with the same words of the reply in every layout."""
    last = next(n for n, turn in enumerate(record.turns) if turn.role == "assistant")
    turns = [Turn(role, text[:_COMPARED_CHARACTERS]) for role, text in record.turns[: last + 1]]
    text = layouts.texts(Record(record.line, turns), layout)[-1]
    return replace(text, scored_from=text.parts[-1].start)
