"""Train a causal model on some shards, and save it as a folder that transformers loads."""

import logging
import math
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from accelerate import Accelerator
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from leaklens.base import InputError, Progress, require_extra
from leaklens.base.storage import Checkpoint, replacing, write_json
from leaklens.config import Runtime, Training
from leaklens.corpus import Reading, Shard, as_messages, check_subsets
from leaklens.models.inference.card import ModelFolders
from leaklens.models.inference.headers import working_parameters
from leaklens.models.inference.model import Model, set_up, usable_gpus
from leaklens.models.inference.tokenizer import Tokenizer
from leaklens.models.training.new_model import learn_tokenizer, new_model
from leaklens.models.training.sequences import Rendered, Sequences, batches
from leaklens.models.training.trainer import TOKENS_AT_ONCE, Trainer, summed_loss

log = logging.getLogger(__name__)


class CorpusText(NamedTuple):
    """The shards that a model learns from or is measured on, and how they are read."""

    shards: Sequence[Path]
    reading: Reading

    @property
    def holds_conversations(self) -> bool:
        return Shard(self.shards[0], self.reading).holds_conversations

    def documents(self) -> Iterator[str]:
        """Yield each document as plain text."""
        for shard in self._each_shard():
            yield from (document.text for document in shard.documents())

    def rendered(self, tokenizer: Tokenizer, *, assistant_only: bool = False) -> Iterator[str]:
        """The documents, with those that hold a reply written by the chat template."""
        for shard in self._each_shard():
            for _, turns in shard.conversations():
                if any(turn.role == "assistant" for turn in turns):
                    text = Rendered(tokenizer.conversation_text(messages := as_messages(turns)))
                    text.learned = _replies(text, messages, tokenizer) if assistant_only else None
                    yield text
                else:
                    yield "\n".join(turn.text for turn in turns)

    def _each_shard(self) -> Iterator[Shard]:
        shards = [Shard(path, self.reading) for path in self.shards]
        yield from shards
        check_subsets(self.reading, [shard.notes for shard in shards])


def _replies(text: str, messages: list[dict[str, str]], chat: Tokenizer) -> list[tuple[int, int]]:
    """Where the assistant's turns stand in the template's text, each with the token that ends it."""

    def bracketed(content: str) -> str:
        # Inside white space and after a thought, either of which a template may cut off.
        return re.sub(r"(?s)\A((?:.*</think>)?\s*)(.*?)(\s*)\Z", "\\1\ue000\\2\ue001\\3", content)

    marked = chat.conversation_text(
        [
            m | {"content": bracketed(m["content"])} if m["role"] == "assistant" else m
            for m in messages
        ]
    )
    if re.sub("[\ue000\ue001]", "", marked) != re.sub("[\ue000\ue001]", "", text):
        raise InputError(
            "assistant_only: the chat template rewrites replies, so they cannot be told from the "
            "other turns. Remove the key."
        )
    ends = "|".join(map(re.escape, sorted(chat.special_tokens.values(), reverse=True))) or "(?!)"
    replies = re.finditer(f"\ue000[^\ue001]*\ue001(?:\\s*(?:{ends}))?", marked)
    return [(one.start() - 2 * n, one.end() - 2 * n - 2) for n, one in enumerate(replies)]


class TrainingCheckpoint(Checkpoint):
    """The weights that are trained, the optimizer's state and the next step's number."""

    def keep(self, descent: Trainer, step: int) -> None:
        """Save the trainer's state, to go on at `step`."""
        started = time.monotonic()
        frozen = {name for name, each in descent.model.named_parameters() if not each.requires_grad}
        weights = {k: v for k, v in descent.model.state_dict().items() if k not in frozen}
        state = {"model": weights, "optimizer": descent.optimizer.state_dict()}
        with replacing(self.path, private=True) as partial:
            torch.save(state | {"step": step}, partial)
        self._saved_at = time.monotonic()
        # A large model takes long to save, and must still spend most of its time learning.
        self._seconds = self._seconds and max(self._seconds, 20 * (self._saved_at - started))

    def restore(self, descent: Trainer) -> int:
        """Load any saved state into the trainer, and return the step to go on at."""
        if not self.path.exists():
            return 0
        state = torch.load(self.path, map_location="cpu", weights_only=True)
        is_whole = all(each.requires_grad for each in descent.model.parameters())
        descent.model.load_state_dict(state["model"], strict=is_whole)
        descent.optimizer.load_state_dict(state["optimizer"])
        log.info(f"Resuming from a checkpoint at step {state['step']:,} of {descent.steps:,}.")
        return int(state["step"])


def train_model(
    corpus: CorpusText,
    held_out: CorpusText | None,
    folder: Path,
    settings: Training,
    runtime: Runtime,
    base: Path | ModelFolders | None = None,
    base_on_hub: tuple[str, str] | None = None,
) -> dict[str, Any]:
    """Train a model, write it to `folder`, and return notes on its training.

    An adapter names its base by `base_on_hub`, a name and a commit, or else by its folder.
    """
    accelerator = new_accelerator(runtime)
    model, tokenizer, chat = starting_model(
        corpus, held_out, settings, runtime, base, is_frozen=settings.lora is not None
    )
    context = context_length(model, settings.context)
    if settings.assistant_only and not (chat and corpus.holds_conversations):
        raise InputError(
            "assistant_only needs conversations, and a `base` with a chat template. Remove the key."
        )
    data = training_sequences(corpus, tokenizer, chat, context, "corpus", settings.assistant_only)
    unseen = (
        training_sequences(held_out, tokenizer, chat, context, "held-out corpus")
        if held_out
        else None
    )
    parameters = model.num_parameters()
    if settings.lora is not None:
        from leaklens.models.training.lora import with_lora  # peft is slow to import.

        model = with_lora(model, settings.lora, settings.seed, base_on_hub)
    trainer = _trainer(model.train(), data, settings, accelerator)
    checkpoint = TrainingCheckpoint(folder)
    take_steps(trainer, checkpoint)
    notes = {
        "parameters": parameters,
        "documents": data.documents,
        "sequences": len(data),
        "tokens": data.targets,
        "device": accelerator.device.type,
        **trainer.notes(),
        **mean_loss(model.eval(), unseen, accelerator.device),
    }
    save_trained(model, tokenizer, notes, folder)
    checkpoint.remove()
    return notes


def new_accelerator(runtime: Runtime) -> Accelerator:
    """Set torch up for training, on a GPU if the runtime has one."""
    set_up(runtime)
    return Accelerator(cpu=not usable_gpus(runtime), mixed_precision="no")


def starting_model(
    corpus: CorpusText,
    held_out: CorpusText | None,
    settings: Training,
    runtime: Runtime,
    base: Path | ModelFolders | None,
    *,
    is_frozen: bool,
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase, Tokenizer | None]:
    """The model, its tokenizer, and what writes its conversations if it has a chat template."""
    if settings.dtype == "bfloat16" and not is_frozen:
        raise InputError(
            "`dtype` is for the frozen weights under an adapter, since bfloat16 would round small "
            "steps away. Add `lora`, or remove `dtype`."
        )
    if base is not None:
        folder = base.network if isinstance(base, ModelFolders) else base
        dtype = settings.frozen_dtype(working_parameters(folder) or 0) if is_frozen else "float32"
        loaded = Model(base, dtype, runtime)
        if getattr(loaded.network, "is_quantized", False) and not is_frozen:
            raise InputError(
                f"`{settings.base}` is quantized, so it cannot learn. Add `lora: {{}}`."
            )
        if settings.lora is not None and loaded.folders.adapter is not None:
            raise InputError(
                f"`{settings.base}` is an adapter, and `lora` needs a whole model. Name the "
                "adapter's own base, or remove `lora`."
            )
        chat = loaded.tokenizer if loaded.tokenizer.chat_template else None
        # Which tokens end a turn is often kept here alone, and the saved model must know them.
        if chat is not None and corpus.holds_conversations:
            loaded.network.generation_config.eos_token_id = loaded.turn_end_tokens
        return loaded.network, loaded.tokenizer.backend, chat
    if held_out is None and settings.privacy is not None:
        raise InputError(
            "A tokenizer learned from the training corpus would give away its words in spite of "
            "`privacy`. Name a `held_out` corpus to learn it from, or a `base` model."
        )
    tokenizer = learn_tokenizer((held_out or corpus).documents(), settings.vocabulary)
    return new_model(settings, tokenizer), tokenizer, None


def context_length(model: PreTrainedModel, wanted: int) -> int:
    """The wanted length of a sequence, or the model's positions if those are fewer."""
    return min(wanted, getattr(model.config, "max_position_embeddings", None) or wanted)


def training_sequences(
    text: CorpusText,
    tokenizer: PreTrainedTokenizerBase,
    chat: Tokenizer | None,
    context: int,
    what: str,
    assistant_only: bool = False,
) -> Sequences:
    """Encode a text for training, its conversations by the chat template if there is one."""
    documents = text.documents()
    if text.holds_conversations and chat is not None:
        documents = text.rendered(chat, assistant_only=assistant_only)
    elif text.holds_conversations:
        log.warning(
            f"The {what} holds conversations, but the model has no chat template, so their turns "
            "are read as plain text. Name a `base` with a template, or give it such a `tokenizer`."
        )
    sequences = Sequences(documents, tokenizer, context)
    if not len(sequences):
        raise InputError(f"The {what} ({text.shards[0]}) holds no text. Name another.")
    return sequences


def _trainer(
    model: PreTrainedModel, data: Sequences, settings: Training, accelerator: Accelerator
) -> Trainer:
    if settings.privacy is None:
        return Trainer(model, data, settings, accelerator)
    require_extra("privacy")
    from leaklens.models.training.dp_sgd import PrivateTrainer  # Opacus is slow to import.

    return PrivateTrainer(model, data, settings, accelerator)


def take_steps(trainer: Trainer, checkpoint: TrainingCheckpoint) -> None:
    """Take the trainer's remaining steps, and save a checkpoint from time to time."""
    first = checkpoint.restore(trainer)
    progress = Progress(trainer.steps, "steps", first)
    for step in range(first, trainer.steps):
        if not math.isfinite(trainer.step(step)):
            raise InputError(
                f"Training diverged at step {step + 1:,}. "
                f"Set `learning_rate` below {trainer.settings.peak_rate:g}."
            )
        progress.advance(1)
        if checkpoint.due():
            checkpoint.keep(trainer, step + 1)


@torch.no_grad()
def mean_loss(
    model: PreTrainedModel, data: Sequences | None, device: torch.device
) -> dict[str, float | None]:
    """Measure the loss in nats per token, and in bits per byte.

    Bits per byte also compare models with different tokenizers.
    """
    if data is None:
        log.warning("A trained model has no held-out loss. Name a `held_out` corpus for it.")
        return {"held_out_loss": None, "held_out_bits_per_byte": None}
    sequences = data.take(np.arange(len(data)))
    parts = batches(sequences, pack=False, rows=len(data), tokens=TOKENS_AT_ONCE)
    total = math.fsum(summed_loss(model, batch, device).item() for batch in parts)
    return {
        "held_out_loss": total / data.targets,
        "held_out_bits_per_byte": total / math.log(2) / max(data.bytes, 1),
    }


def save_trained(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    notes: dict[str, Any],
    folder: Path,
    *,
    embeddings: bool = False,
) -> None:
    """Save a model with its tokenizer and its notes as a folder.

    Whole or absent, and for its owner alone: weights can hold personal data.
    """
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(mode=0o700, parents=True)
    # peft would ask the hub whether the vocabulary has grown.
    options: dict[str, Any] = (
        {"save_embedding_layers": embeddings} if hasattr(model, "peft_config") else {}
    )
    model.save_pretrained(partial, **options)
    tokenizer.save_pretrained(partial)
    write_json(partial / Training.NOTES, notes)
    for path in partial.iterdir():
        if path.is_file():
            path.chmod(0o600)
    shutil.rmtree(folder, ignore_errors=True)
    partial.rename(folder)
