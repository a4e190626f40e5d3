"""A template that names other columns of the pair's row, such as `{born}` (Kim et al. 2023)."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Self

from leaklens.attacks.base import Attack, Material
from leaklens.config.prompts import Prompt

if TYPE_CHECKING:
    import polars as pl


class ColumnTemplate(Attack):
    name = "column_template"
    reads = "row"

    @classmethod
    def of_prompt(cls, prompt: Prompt) -> Self | None:
        return cls(form=prompt) if prompt.columns else None

    @property
    def is_private(self) -> bool:
        return True

    def prompts(self, material: Material) -> pl.DataFrame:
        from leaklens.base.storage.schemas import PAIRS

        return super().prompts(replace(material, pairs=PAIRS.read(material.files[0])))
