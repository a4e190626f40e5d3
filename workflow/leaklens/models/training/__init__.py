"""Training a causal model: from scratch, by fine-tuning, with LoRA or with DP-SGD."""

from typing import TYPE_CHECKING

from leaklens.base.exports import on_first_use

if TYPE_CHECKING:
    from leaklens.models.training.forgetting import items_to_forget
    from leaklens.models.training.held_out import held_out_loss
    from leaklens.models.training.lora import with_lora
    from leaklens.models.training.sequences import Sequences
    from leaklens.models.training.train import (
        CorpusText,
        TrainingCheckpoint,
        mean_loss,
        new_accelerator,
        take_steps,
        train_model,
    )
    from leaklens.models.training.trainer import Trainer
    from leaklens.models.training.unlearning import unlearn
else:
    __getattr__ = on_first_use(__name__)

__all__ = [
    "CorpusText", "Sequences", "Trainer", "TrainingCheckpoint", "held_out_loss", "items_to_forget",
    "mean_loss", "new_accelerator", "take_steps", "train_model", "unlearn", "with_lora",
]  # fmt: skip
