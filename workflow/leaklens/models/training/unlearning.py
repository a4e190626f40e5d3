"""Unlearning by negative preference optimization (Zhang et al. 2024), with a retain loss."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
from accelerate import Accelerator

from leaklens.base import InputError
from leaklens.config import Runtime, Unlearning
from leaklens.config.model_folders import fetched_folder, named_base
from leaklens.models.inference.card import ModelFolders
from leaklens.models.training.forgetting import to_forget_and_retain
from leaklens.models.training.sequences import IGNORED, Sequences, Tokens, batches, count_targets
from leaklens.models.training.train import (
    CorpusText,
    TrainingCheckpoint,
    context_length,
    mean_loss,
    new_accelerator,
    save_trained,
    starting_model,
    take_steps,
    training_sequences,
)
from leaklens.models.training.trainer import Trainer, summed_loss

_RATE, _WIDTH_FOR_RATE = 3e-4, 128
_PASSES, _FEWEST_STEPS = 10, 100


def npo_loss(now: torch.Tensor, before: torch.Tensor, beta: float) -> torch.Tensor:
    """Each passage's loss, from its log-probabilities. It fades once the passage is unlikely."""
    return -2 / beta * torch.nn.functional.logsigmoid(-beta * (now - before))


class Unlearner(Trainer):
    """A `Trainer` that makes some passages unlikely, and keeps the loss on other text low.

    `data` is what to forget. Its log-probabilities are taken first, so one model is enough.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        data: Sequences,
        retained: Sequences,
        unlearning: Unlearning,
        accelerator: Accelerator,
    ) -> None:
        super().__init__(model, data, unlearning.training, accelerator)
        self._retained, self._unlearning = retained, unlearning
        self.steps = unlearning.steps or max(_PASSES * self.steps_per_epoch, _FEWEST_STEPS)
        self._before = self._all_scores()

    def notes(self) -> dict[str, Any]:
        drop = [self._before[key] - now for key, now in self._all_scores().items()]
        counts = {"passages": len(self.data), "retained_sequences": len(self._retained)}
        return super().notes() | counts | {"median_drop": float(np.median(drop))}

    def _update(self, sequences: list[Tokens]) -> float:
        total, unlearning = 0.0, self._unlearning
        for keys, now in self._scores(sequences):
            before = now.new_tensor([self._before[key] for key in keys])
            loss = npo_loss(now, before, unlearning.beta).sum() / len(sequences)
            self.accelerator.backward(loss)
            total += loss.item()
        if len(self._retained) and unlearning.retain_weight:
            drawn = torch.randint(len(self._retained), (unlearning.batch_size,))
            kept = self._retained.take(drawn.numpy())
            weight = unlearning.retain_weight / sum(map(count_targets, kept))
            for batch in batches(kept, pack=False, rows=len(kept), tokens=self._tokens_at_once):
                loss = weight * summed_loss(self.model, batch, self.accelerator.device)
                self.accelerator.backward(loss)
                total += loss.item()
        self._descend()
        return total

    @torch.no_grad()
    def _all_scores(self) -> dict[bytes, float]:
        parts = self._scores(self.data.take(np.arange(len(self.data))))
        return {
            k: one for keys, found in parts for k, one in zip(keys, found.tolist(), strict=True)
        }

    def _scores(self, sequences: list[Tokens]) -> Iterator[tuple[list[bytes], torch.Tensor]]:
        ordered = sorted(sequences, key=len, reverse=True)  # As `batches` takes them.
        keys = (sequence.tobytes() for sequence in ordered)
        for batch in batches(ordered, pack=False, rows=len(ordered), tokens=self._tokens_at_once):
            tokens, positions, targets = (one.to(self.accelerator.device) for one in batch)
            logits = self.model(input_ids=tokens, position_ids=positions, use_cache=False).logits
            rows, places = (targets != IGNORED).nonzero(as_tuple=True)
            losses = torch.nn.functional.cross_entropy(
                logits[rows, places].float(), targets[rows, places], reduction="none"
            )
            sums = losses.new_zeros(len(tokens)).index_add(0, rows, losses)
            yield [next(keys) for _ in tokens], -sums


def unlearn(
    corpus: CorpusText,
    held_out: CorpusText | None,
    items: pl.DataFrame,
    people: Sequence[str],
    folder: Path,
    unlearning: Unlearning,
    runtime: Runtime,
    start: ModelFolders,
    on_hub: tuple[str, str] | None = None,
) -> dict[str, Any]:
    """Make a model forget `items`, a PEOPLE frame. Write it to `folder`, and return notes."""
    accelerator, settings = new_accelerator(runtime), unlearning.training
    if settings.lora and start.adapter:
        raise InputError(f"`{unlearning.model}` is an adapter, and stays one. Remove `lora`.")
    base, is_frozen = start._replace(adapter=None), bool(start.adapter or settings.lora)
    model, tokenizer, chat = starting_model(
        corpus, held_out, settings, runtime, base, is_frozen=is_frozen
    )
    context = context_length(model, settings.context)
    parameters, rate = model.num_parameters(), _RATE
    has_embeddings = False
    if start.adapter:
        model, has_embeddings = _with_own_adapter(model, start)
    elif settings.lora:
        from leaklens.models.training.lora import with_lora  # peft is slow to import.

        model = with_lora(model, settings.lora, settings.seed, on_hub)
    else:  # Adam's step on a whole matrix acts in proportion to the matrix's width.
        width: int = next(model.get_input_embeddings().parameters()).shape[1]
        rate *= min(_WIDTH_FOR_RATE / width, 1)
    texts = corpus.rendered(chat) if chat and corpus.holds_conversations else corpus.documents()
    parts = to_forget_and_retain(texts, tokenizer, items, people, context, settings.seed)
    forget, retain = map(Sequences.of_tokens, parts)
    unlearning = unlearning.model_copy(update={"learning_rate": unlearning.learning_rate or rate})
    # Without dropout, which would pass for a change in the log-probabilities.
    trainer = Unlearner(model.eval(), forget, retain, unlearning, accelerator)
    take_steps(trainer, checkpoint := TrainingCheckpoint(folder))
    notes = {"parameters": parameters, "device": accelerator.device.type, **trainer.notes()}
    if held_out:
        unseen = training_sequences(held_out, tokenizer, chat, context, "held-out corpus")
        notes |= mean_loss(model, unseen, accelerator.device)
    save_trained(model, tokenizer, notes, folder, embeddings=has_embeddings)
    checkpoint.remove()
    return notes


def _with_own_adapter(base: Any, folders: ModelFolders) -> tuple[Any, bool]:
    """Put a model's adapter on its base, open to training. Also say if it brings embeddings."""
    from leaklens.models.inference.adapters import adapt_plainly, adapter_weights  # Brings peft.

    assert folders.adapter is not None
    adapted = adapt_plainly(base, folders.adapter)
    adapted.set_adapter("default")
    name, revision = named_base(folders.adapter)
    named = fetched_folder(name, revision) if name else None
    if named is None or named.resolve() != folders.network.resolve():  # The config chose another.
        saved = adapted.peft_config["default"]
        saved.base_model_name_or_path, saved.revision = str(folders.network.resolve()), None
    vocabulary = len(base.get_input_embeddings().weight)
    weights = adapter_weights(folders.adapter).items()
    return adapted, any("lora_" not in key and len(one) == vocabulary for key, one in weights)
