"""The settings with which a model is asked a task, before an attack changes them."""

from leaklens.attacks import Attack
from leaklens.config import REPLY_TOKENS, THINKING_TOKENS, Config, GenerateSettings
from leaklens.items.kinds import KINDS


def usual_settings(config: Config, task: str, model: str, attack: Attack) -> GenerateSettings:
    """Combine the task's settings with the model's. A chat model gets room for a whole reply."""
    spec, asked = config.tasks[task], config.models[model]
    new_tokens, chat = spec.new_tokens, attack.chats_with(asked)
    if chat and not attack.form.reply and new_tokens == KINDS[spec.kind_key].new_tokens:
        new_tokens = max(new_tokens, REPLY_TOKENS)
    return GenerateSettings(
        kind=spec.kind_key,
        new_tokens=new_tokens,
        dtype=asked.dtype,
        decoding=spec.decoding,
        seed=config.seed,
        stop_early=spec.stop_early,
        context_tokens=attack.form.context,
        likelihood=spec.likelihood,
        chat=chat,
        samples=spec.samples,
        thinking_tokens=asked.thinking_tokens if chat or asked.endpoint else THINKING_TOKENS,
    )
