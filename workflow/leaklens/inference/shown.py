"""Whether what a model was shown gives the answer away."""

from collections.abc import Iterable

import polars as pl

from leaklens.kinds import KINDS
from leaklens.text import fold


def answers_in_prompts(prompts: pl.DataFrame, shown: Iterable[str], kind: str) -> list[bool]:
    spell = fold if KINDS[kind].personal else str
    return [
        spell(answer.strip()) in spell(text)
        for answer, text in zip(prompts["answer"].to_list(), shown, strict=True)
    ]
