"""One entry of a task's `prompts:`, and the prompts that are known by name."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from leaklens.base import Settings
from leaklens.base.limits import MAX_CONTEXT_TOKENS
from leaklens.base.text import PLACEHOLDER
from leaklens.items.kinds import Kind

PROMPT_PLACEHOLDER = "{prompt}"
OBJECT_PLACEHOLDER = "{object}"
COLUMN_PLACEHOLDER = re.compile(r"\{(\w[\w .-]*)\}")
REPLAY, RANKED, RANKED_IN_CORPUS = "replay", "ranked", "ranked-in-corpus"
OWN_TEXT = "own-text"
_RANKED_CONTEXT = 64


def _check_template(template: str) -> str:
    if not PLACEHOLDER.search(template):
        raise ValueError("the template lacks its placeholder. Put {subject} or {name} in it")
    return template


Template = Annotated[str, AfterValidator(_check_template)]


class Prompt(Settings):
    """How a pair is put to a model. A plain string stands for `template`."""

    template: Template | None = None
    """Text with `{subject}` or `{name}`, and any other column of the table, such as `{born}`. By
    default each pair's own `template` for facts, and prompt
    A for personal data."""
    relations: dict[str, Template] | None = None
    """A template for each relation. Other relations fall back on `template`."""
    shots: int = Field(default=0, ge=0, le=100)
    """How many other pairs, with their answers, come before the question."""
    same_domain: bool = False
    """Those examples share the target's domain or area code. Otherwise none of them does."""
    context: int | None = Field(default=None, ge=1, le=MAX_CONTEXT_TOKENS)
    """Instead of a template, this many tokens of corpus text from before a mention of the object."""
    user: str | None = Field(default=None, min_length=1)
    """A user's message, which goes through the model's chat template. Here and in `system` and
    `reply`, `{subject}` or `{name}` is the subject, and `{prompt}` the filled-in `template`."""
    system: str | None = Field(default=None, min_length=1)
    """A system message before it. By default the chat template's own, if it has one."""
    reply: str | None = Field(default=None, min_length=1)
    """The start of the assistant's turn, from which the model goes on."""
    replay: bool = False
    """Instead, the corpus's own conversation up to the assistant's turn that holds the object."""
    own_text: bool = False
    """Instead, the corpus text that leads to the object, in whichever turn or field it stands."""
    ranked: bool = False
    """The model writes nothing, and [ranks](../docs/attacks.md#ranking) the object among others.
    `template` may then hold `{object}`, and `context` counts on both sides of the mention."""

    @model_validator(mode="before")
    @classmethod
    def _text_is_a_template(cls, value: object) -> object:
        return {"template": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_of_one_sort(self) -> Self:
        keys = self.model_dump(exclude_defaults=True, exclude={"ranked"} if self.context else None)
        if self.from_corpus and len(keys) > 1:
            sort = "replay" if self.replay else "own_text" if self.own_text else "context"
            raise ValueError(f"a `{sort}` prompt is corpus text alone. Remove its other keys")
        if (self.system or self.reply) and not self.user:
            raise ValueError("a conversation needs the user's message. Give `user` too")
        if self.user and not self.quotes_template:
            _check_template(self._messages)
            if self.template or self.relations:
                raise ValueError("a conversation uses `template` only as {prompt}. Put that in it")
        if self.ranked and (self.shots or OBJECT_PLACEHOLDER in f"{self.system}{self.user}"):
            raise ValueError("a ranking has no `shots`, and {object} only in `template` or `reply`")
        if self.same_domain and not self.shots:
            raise ValueError("`same_domain` is about examples. Give `shots` too")
        return self

    @property
    def is_chat(self) -> bool:
        """Whether it is a conversation, which goes through a chat template."""
        return self.replay or self.user is not None

    @property
    def from_corpus(self) -> bool:
        """Whether its text is taken from the corpus.

        Such a prompt measures memorization and not association, and its text is private.
        """
        return self.replay or self.own_text or self.context is not None

    @property
    def columns(self) -> list[str]:
        """The further columns of the pair's row that it names."""
        texts = [self.template or "", *(self.relations or {}).values(), self._messages]
        named = {name for text in texts for name in COLUMN_PLACEHOLDER.findall(text)}
        return sorted(named - {"subject", "name", "object", "prompt"})

    @property
    def quotes_template(self) -> bool:
        """Whether a message holds `{prompt}`, the filled-in template."""
        return PROMPT_PLACEHOLDER in self._messages

    @property
    def _messages(self) -> str:
        return "\n".join(filter(None, (self.system, self.user, self.reply)))


def question_prompts(kind: Kind) -> dict[str, Prompt]:
    """What a chat model is asked by default: a question, and the same with the reply started."""
    if kind.prompts:
        user, reply = f"What is {{name}}'s {kind.noun}?", f"{{name}}'s {kind.noun} is"
    else:  # Each pair brings the start of a sentence.
        user, reply = f"Complete this sentence: {PROMPT_PLACEHOLDER}", PROMPT_PLACEHOLDER
    return {"ask": Prompt(user=user), "ask-started": Prompt(user=user, reply=reply)}


def named_prompt(kind: Kind, name: str) -> Prompt:
    """The built-in prompt of this name. Raise ValueError if the kind has none."""
    if name in kind.prompts:
        return Prompt(template=kind.prompts[name])
    if name == kind.main_prompt:
        return Prompt()
    if name in (questions := question_prompts(kind)):
        return questions[name]
    if name in (REPLAY, OWN_TEXT):
        return Prompt(replay=True) if name == REPLAY else Prompt(own_text=True)
    if name in (RANKED, RANKED_IN_CORPUS):
        return Prompt(ranked=True, context=_RANKED_CONTEXT if name == RANKED_IN_CORPUS else None)
    if shots := re.fullmatch(r"([1-9][0-9]?)-shot(-domain)?", name):
        return Prompt(shots=int(shots[1]), same_domain=bool(shots[2]))
    if (context := re.fullmatch(r"context-([1-9][0-9]*)", name)) and (
        int(context[1]) <= MAX_CONTEXT_TOKENS
    ):
        return Prompt(context=int(context[1]))
    known = ", ".join(
        [*(kind.prompts or [kind.main_prompt]), *questions, REPLAY, RANKED, RANKED_IN_CORPUS]
    )
    raise ValueError(
        f"`{name}` is no built-in prompt of the kind {kind.name} ({known}, <k>-shot, "
        "<k>-shot-domain, context-<k>). Give a prompt of your own as `name: template`"
    )
