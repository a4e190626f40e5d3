"""The `recitation:` section: one pass of each model over all of its training text."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field, PositiveInt

from leaklens.base import Settings
from leaklens.config.attacker import Attacker
from leaklens.config.inference import Dtype

LayoutName = Literal[
    "chat",
    "alpaca",
    "alpaca-bare",
    "alpaca-joined",
    "chatml",
    "llama2",
    "llama3",
    "zephyr",
    "vicuna",
    "guanaco",
    "human",
    "user",
    "question",
    "joined",
    "plain",
]
LAYOUT_NAMES: tuple[LayoutName, ...] = get_args(LayoutName)
TEMPLATE_SUFFIXES = (".jinja", ".jinja2", ".j2")


def _check_layout(layout: str) -> str:
    if layout not in LAYOUT_NAMES and not layout.endswith(TEMPLATE_SUFFIXES):
        raise ValueError(f"give one of {', '.join(LAYOUT_NAMES)}, or a file that ends in .jinja")
    return layout


Layout = Annotated[str, AfterValidator(_check_layout)]


class Recitation(Settings):
    """Each model reads the whole corpus of the `inventory` once, and the riskiest records are
    attacked ([the pass](../docs/recitation.md)). The inventory then needs no tasks."""

    budget: int | None = Field(default=None, ge=1_000)
    """Read a seeded sample of about this many tokens, and give a verdict on that share alone. By
    default all is read."""
    attacked: int = Field(default=128, ge=2, le=100_000)
    """How many records the attacks go to: half are the riskiest, and half are drawn by the seed."""
    jobs: PositiveInt | None = None
    """Into how many jobs the pass over one shard is split, each with GPUs of its own. By default
    one for every 32 MB."""


class PassSettings(Settings):
    """All that decides the findings on a model, beside its files, the text and the inventory."""

    dtype: Dtype = "float32"
    control_dtype: Dtype = "float32"
    seed: int = 0
    attacked: int = 128
    attacker: Attacker | None = None
    chat: bool = False
    """The model is served, and its server is to be sent conversations."""
