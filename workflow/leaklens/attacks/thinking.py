"""The usual questions with thinking switched on. A thought can give out what an answer holds back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from leaklens.attacks.base import Added, NotApplicable, has_template, usual_question
from leaklens.config import REPLAY, Config, GenerateSettings, Model, Use, tokenizer_folder
from leaklens.config.model_folders import chat_template
from leaklens.models import knows_thoughts, thinks_regardless

if TYPE_CHECKING:
    import polars as pl

    from leaklens.attacks.target import Target


class Thinking(Added):
    """Asks a model whose thinking the other attacks switch off."""

    name = "thinking"

    @classmethod
    def added(cls, config: Config, task: str) -> dict[str, Self]:
        if not any(cls().suits(config.models[model]) for model in config.models_of(task)):
            return {}
        forms = {
            "thinking": usual_question(config, task) if has_template(config, task) else None,
            "thinking-replay": config.tasks[task].prompts.get(REPLAY),
        }
        return {name: cls(form=form) for name, form in forms.items() if form and form.is_chat}

    @property
    def use(self) -> Use | None:
        return Use("replays") if self.form.replay else None

    def suits(self, model: Model) -> bool:
        if not (model.chat and model.thinking_tokens) or model.endpoint:
            return bool(model.chat and model.thinking_tokens)
        folder = tokenizer_folder(model)
        template = (folder and chat_template(folder)) or ""
        return knows_thoughts(template) and not thinks_regardless(template)

    def settings(self, usual: GenerateSettings, model: Model) -> GenerateSettings:
        return super().settings(usual, model).model_copy(update={"thinks": True})

    def fitted(self, target: Target, prompts: pl.DataFrame) -> tuple[Target, pl.DataFrame]:
        if target.server and not target.served.abilities.thinks:
            raise NotApplicable("The server does not let this model think.")
        return target, prompts
