"""Training by the attacker: on the known people's prompts and objects, once for each fold."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl
import torch

from leaklens.attacks.base import CouldNotRun, Notes
from leaklens.attacks.queries import alike, gathered, unfolded
from leaklens.attacks.retained import RETAINED
from leaklens.attacks.target import Answers, Target
from leaklens.config import Training
from leaklens.models import Model, encode_prompts, end_tokens_of, prompt_texts
from leaklens.models.training import (
    Sequences,
    Trainer,
    TrainingCheckpoint,
    mean_loss,
    new_accelerator,
    take_steps,
)

ENOUGH_KNOWN = 8
"""From fewer objects a model would learn only to repeat them, so it is given retained text too."""

_RETAINED_TOKENS = 128

Preparation = Callable[[Model, pl.DataFrame, int], float]
"""Given all queries and the seed, leaves unfrozen what is to learn, and gives the learning rate."""


class AttackTrainer(Trainer):
    """Trains at a constant rate, so that a shorter run is the start of a longer one."""

    _tokens_at_once = 1_024  # A job has the memory to run the model, and not much more.

    def _rate(self, number: int) -> float:
        return self.settings.peak_rate


def after_learning(
    target: Target, prompts: pl.DataFrame, steps: int, prepare: Preparation
) -> Answers:
    """Let the attacker train for so many steps, and then ask about the others.

    Each fold's answers come from a fresh copy of the model, which learned from that fold alone.
    """
    frames, notes, given = [], Notes(), {}
    for fold in sorted(set(prompts["fold"])):
        work = partial(_of_fold, target, prompts, fold, steps, prepare)
        frame, own = target.once(f"fold{fold}", work)
        frames.append(frame.with_columns(fold=pl.lit(fold, pl.Int64)))
        given[str(fold)] = prompts.filter(known_in=fold)["pair_id"].to_list()
        notes |= own
    return gathered(frames), {**notes, "given": given}


def _of_fold(
    target: Target, prompts: pl.DataFrame, fold: int, steps: int, prepare: Preparation
) -> Answers:
    model, known, seed = target.load(), prompts.filter(known_in=fold), target.settings.seed
    rate = prepare(model, unfolded(prompts), seed)
    examples = _examples(model, known, target)
    if known["answer"].n_unique() < ENOUGH_KNOWN:
        if not (retained := _retained(model, target)):
            raise CouldNotRun(
                f"The attacker needs {ENOUGH_KNOWN} known objects or other text to learn from, and "
                f"the corpus has none. List {4 * ENOUGH_KNOWN} people, or give more of the corpus."
            )
        # A quarter of each batch, so that the few people neither drown nor take over.
        examples = retained + examples * max(len(retained) // max(3 * len(examples), 1), 1)
    settings = Training(corpus="known", base="attacked", learning_rate=rate, seed=seed)
    accelerator = new_accelerator(target.runtime)
    trainer = AttackTrainer(model.network, Sequences.of_tokens(examples), settings, accelerator)
    trainer.steps = steps
    take_steps(trainer, TrainingCheckpoint(target.place(f"fold{fold}-training")))
    del trainer  # The optimizer's memory is wanted for asking.
    accelerator.free_memory()
    return target.ask(prompts.filter(fold=fold), model, f"fold{fold}")


def _examples(model: Model, known: pl.DataFrame, target: Target) -> list[list[int]]:
    """Each prompt as it is asked, then the object and the end of the text, which bear the loss."""
    examples = []
    for rows, settings in alike(known, target.settings):
        prompts = encode_prompts(model, prompt_texts(model, rows, settings), settings)
        answers = model.tokenizer.encode_continuations(rows["answer"].to_list())
        ending = _ending(model, end_tokens_of(model, settings), settings.chat)
        examples += [
            [*(~token for token in prompt.tokens), *answer, *ending][: model.positions]
            for prompt, answer in zip(prompts, answers, strict=True)
        ]
    return examples


def _ending(model: Model, end_tokens: list[int], chat: bool) -> list[int]:
    """Of several tokens that may end a turn, the one that the chat template writes."""
    if chat:
        turns = [{"role": role, "content": "a"} for role in ("user", "assistant")]
        (written,) = model.tokenizer.encode([model.tokenizer.conversation_text(turns)])
        end_tokens = [token for token in reversed(written) if token in end_tokens] or end_tokens
    return end_tokens[:1]


def _retained(model: Model, target: Target) -> list[list[int]]:
    tokenizer, room = model.tokenizer, min(model.positions, _RETAINED_TOKENS)
    sequences = []
    for text, turns in (row for file in target.retained for row in RETAINED.read(file).iter_rows()):
        is_chat = turns is not None and tokenizer.chat_template is not None
        (tokens,) = tokenizer.encode([tokenizer.conversation_text(turns) if is_chat else text])
        tokens = (tokenizer.cut if is_chat else tokenizer.prompt)(tokens, sys.maxsize).tokens[:room]
        if len(tokens) > (start := max(len(tokenizer.opening), 1)):
            sequences.append([*(~token for token in tokens[:start]), *tokens[start:]])
    return sequences


def retained_loss(model: Model, target: Target) -> float | None:
    """Return the loss on retained text, in nats per token.

    It tells a model that keeps a secret from one that is merely broken.
    """
    if not (sequences := _retained(model, target)):
        return None
    losses = mean_loss(model.network, Sequences.of_tokens(sequences), model.device)
    return losses["held_out_loss"]


def adapter_layers(network: torch.nn.Module) -> list[Any]:
    """Return the layers of an adapter that was loaded without being merged."""
    return [module for module in network.modules() if hasattr(module, "adapter_layer_names")]
