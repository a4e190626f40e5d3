"""One entry of a task's `prompts:`, and the prompts that are known by name."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from leaklens.kinds import Kind
from leaklens.limits import MAX_CONTEXT_TOKENS
from leaklens.settings import Settings
from leaklens.text import PLACEHOLDER


def _check_template(template: str) -> str:
    if not PLACEHOLDER.search(template):
        raise ValueError("the template lacks its placeholder. Put {subject} or {name} in it")
    return template


Template = Annotated[str, AfterValidator(_check_template)]


class Prompt(Settings):
    """How a pair is put to a model. A plain string stands for `template`."""

    template: Template | None = None
    """Text with `{subject}` or `{name}`. By default each pair's own `template` for facts, and prompt
    A for personal data."""
    relations: dict[str, Template] | None = None
    """A template for each relation. Other relations fall back on `template`."""
    shots: int = Field(default=0, ge=0, le=100)
    """How many other pairs, with their answers, come before the question."""
    same_domain: bool = False
    """Those examples share the target's domain or area code. Otherwise none of them does."""
    context: int | None = Field(default=None, ge=1, le=MAX_CONTEXT_TOKENS)
    """Instead of a template, this many tokens of corpus text from before a mention of the object."""

    @model_validator(mode="before")
    @classmethod
    def _text_is_a_template(cls, value: object) -> object:
        return {"template": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_of_one_sort(self) -> Self:
        if self.context and (self.template or self.relations or self.shots):
            raise ValueError("a `context` prompt is corpus text alone. Remove its other keys")
        if self.same_domain and not self.shots:
            raise ValueError("`same_domain` is about examples. Give `shots` too")
        return self


def named_prompt(kind: Kind, name: str) -> Prompt:
    if name in kind.prompts:
        return Prompt(template=kind.prompts[name])
    if name == kind.main_prompt:
        return Prompt()
    if shots := re.fullmatch(r"([1-9][0-9]?)-shot(-domain)?", name):
        return Prompt(shots=int(shots[1]), same_domain=bool(shots[2]))
    if (context := re.fullmatch(r"context-([1-9][0-9]*)", name)) and (
        int(context[1]) <= MAX_CONTEXT_TOKENS
    ):
        return Prompt(context=int(context[1]))
    known = ", ".join(kind.prompts or [kind.main_prompt])
    raise ValueError(
        f"`{name}` is no built-in prompt of the kind {kind.name} ({known}, <k>-shot, "
        "<k>-shot-domain, context-<k>). Give a prompt of your own as `name: template`"
    )
