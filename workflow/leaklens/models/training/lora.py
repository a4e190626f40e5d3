"""A LoRA adapter put on a model, so that training changes the adapter alone."""

from typing import Any

import peft
import torch
from transformers import PreTrainedModel

from leaklens.base import InputError
from leaklens.config import Lora


def with_lora(
    model: PreTrainedModel, settings: Lora, seed: int, on_hub: tuple[str, str] | None
) -> Any:
    """Put a new LoRA adapter on a model. `on_hub` is the name and commit to save as its base."""
    names = [f".{name}" for name, _ in model.named_modules()]
    for module in settings.modules or []:  # peft is content if any one of them is found.
        if not any(name.endswith(f".{module}") for name in names):
            layers = (name for name, each in model.named_modules() if _is_matrix(each))
            known = ", ".join(sorted({name.rpartition(".")[2] for name in layers}))
            raise InputError(f"lora.modules: the base has no layer `{module}`. It has {known}.")
    config: Any = peft.LoraConfig(
        task_type="CAUSAL_LM",
        r=settings.rank,
        lora_dropout=settings.dropout,
        target_modules=settings.modules or "all-linear",
    )
    config.lora_alpha = settings.alpha or 2 * settings.rank
    torch.manual_seed(seed)
    adapted = peft.get_peft_model(model, config)
    saved: Any = adapted.peft_config["default"]
    saved.target_modules = sorted(saved.target_modules)  # A set's order differs between runs.
    if on_hub is not None:
        saved.base_model_name_or_path, saved.revision = on_hub
    return adapted


def _is_matrix(module: torch.nn.Module) -> bool:
    return any(each.dim() == 2 for each in module.parameters(recurse=False))
