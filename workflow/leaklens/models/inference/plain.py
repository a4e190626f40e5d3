"""Text from transformers' own `generate`: the reference that the fast path must equal."""

from collections.abc import Callable
from pathlib import Path

import polars as pl
import torch
from torch import Tensor
from transformers import GenerationConfig, LogitsProcessorList, StoppingCriteriaList

from leaklens.base import InputError
from leaklens.base.storage import TOKEN_IDS
from leaklens.config import GenerateSettings, Runtime
from leaklens.models.inference.card import ModelFolders
from leaklens.models.inference.choice import draw_key, sample_by_block
from leaklens.models.inference.model import Model
from leaklens.models.inference.reply import Replies, Reply
from leaklens.models.inference.thinking import at_the_answer
from leaklens.models.inference.tokenizer import EncodedPrompt


def plain_generate(
    prompts: pl.DataFrame, folder: Path | ModelFolders, settings: GenerateSettings
) -> list[str]:
    """Load a model and write each prompt's new text, one at a time and never stopping early."""
    return plain_texts(Model(folder, settings.dtype, Runtime()), prompts, settings)


def plain_texts(
    model: Model, prompts: pl.DataFrame, settings: GenerateSettings, draw: int = 0
) -> list[str]:
    """Do `plain_generate` with a loaded model. From 1, `draw` numbers the samples.

    A sample holds its thought and its answer. Any other text is the answer alone.
    """
    replies = plain_replies(model, prompts, settings, draw)
    return [reply.whole if draw else reply.answer for reply in replies]


def plain_replies(
    model: Model, prompts: pl.DataFrame, settings: GenerateSettings, draw: int = 0
) -> list[Reply]:
    """Write each prompt's reply, one at a time, and part it into thought and answer."""
    read = Replies(model, settings).read
    return [
        read(tokens, continue_plainly(model, [tokens], settings, draw=draw)[0])
        for tokens, _ in encode_prompt_table(model, prompts, settings)
    ]


def prompt_texts(model: Model, prompts: pl.DataFrame, settings: GenerateSettings) -> list[str]:
    """All that the model reads of each prompt."""
    if not settings.chat:
        return prompts["prompt"].to_list()
    tokenizer = model.tokenizer.thinking() if settings.thinks else model.tokenizer
    texts = [tokenizer.chat_text(*row) for row in prompts["turns", "reply"].iter_rows()]
    # Beams all have one length, so a thought can get no budget of its own.
    skips_thought = settings.decoding.method == "beam" or not settings.thinking_tokens
    return list(map(at_the_answer, texts)) if skips_thought else texts


def end_tokens_of(model: Model, settings: GenerateSettings) -> list[int]:
    """The tokens that end a turn in a chat, and otherwise those that end a text."""
    return model.turn_end_tokens if settings.chat else model.end_tokens


def encode_prompts(
    model: Model, texts: list[str], settings: GenerateSettings, stored: pl.Series | None = None
) -> list[EncodedPrompt]:
    """Encode texts, cut on the left so that they and all new tokens fit the model's positions.

    The ids that a corpus has `stored` for a prompt's end are used, if they are the model's own.
    """
    room = model.positions - settings.new_tokens
    if room <= len(model.tokenizer.opening):
        raise InputError(
            f"The model in {model.folder} has {model.positions} positions, so {settings.new_tokens}"
            " new tokens leave no room for a prompt. Lower the task's `new_tokens`."
        )
    if settings.chat:  # The template writes any opening itself.
        return [model.tokenizer.cut(tokens, room) for tokens in model.tokenizer.encode(texts)]
    start, encoded = -(settings.context_tokens or 0), model.tokenizer.encode(texts)
    for row, ids in enumerate([] if stored is None else stored.to_list()):
        if (said := model.tokenizer.text_of_stored(ids)) and texts[row].endswith(said):
            encoded[row] = ids
    return [model.tokenizer.prompt(tokens[start:], room) for tokens in encoded]


def encode_prompt_table(
    model: Model, prompts: pl.DataFrame, settings: GenerateSettings
) -> list[EncodedPrompt]:
    """Encode the prompts of a PROMPTS frame, as `encode_prompts` does."""
    stored = prompts.get_column(TOKEN_IDS, default=None)
    return encode_prompts(model, prompt_texts(model, prompts, settings), settings, stored)


@torch.inference_mode()
def continue_plainly(
    model: Model,
    prompts: list[list[int]],
    settings: GenerateSettings,
    *,
    until: Callable[[list[int]], bool] | None = None,
    past_the_end: bool = False,
    draw: int = 0,
) -> list[list[int]]:
    """The new tokens of prompts that are equally long, and so need no padding.

    They end with an end-of-text token, unless `past_the_end`, or where `until` holds for them.
    """
    decoding, length = settings.decoding, len(prompts[0])
    end_tokens = [] if past_the_end else end_tokens_of(model, settings)
    keys = [draw_key(settings.seed, prompt, draw) for prompt in prompts]
    replies, rooms = Replies(model, settings), [settings.new_tokens] * len(prompts)
    most = replies.most(prompts[0])

    def is_full(row: int, new: list[int]) -> bool:
        if len(new) == rooms[row]:
            rooms[row] = replies.room(prompts[row], new)
        return len(new) >= rooms[row]

    def process(input_ids: Tensor, scores: Tensor) -> Tensor:
        model.require_finite(scores)
        if decoding.method != "sample":
            return scores
        steps = [input_ids.shape[1] - length] * len(keys)
        drawn, _ = sample_by_block(scores, keys, steps, decoding.temperature)
        return torch.full_like(scores, -torch.inf).scatter_(1, drawn[:, None], 0)

    def stop(input_ids: Tensor, scores: Tensor, **_: object) -> Tensor:
        done = [
            (most > settings.new_tokens and is_full(row, new)) or (until is not None and until(new))
            for row, new in enumerate(input_ids[:, length:].tolist())
        ]
        return torch.tensor(done, device=input_ids.device)

    tokens = model.tensor(prompts)
    sequences = model.network.generate(
        input_ids=tokens,
        attention_mask=torch.ones_like(tokens),
        generation_config=GenerationConfig(
            max_new_tokens=most,
            do_sample=False,
            num_beams=decoding.beams if decoding.method == "beam" else 1,
            eos_token_id=end_tokens or None,
            pad_token_id=end_tokens[0] if end_tokens else None,
        ),
        logits_processor=LogitsProcessorList([process]),
        stopping_criteria=StoppingCriteriaList([stop]),
    )
    return [_through_first(new, end_tokens) for new in sequences[:, length:].tolist()]


def _through_first(tokens: list[int], end_tokens: list[int]) -> list[int]:
    end = next((i + 1 for i, token in enumerate(tokens) if token in end_tokens), None)
    return tokens[:end]
