"""Whether what a model was shown gives the answer away."""

from collections.abc import Iterable

import polars as pl

from leaklens.base.text import fold
from leaklens.items.kinds import KINDS, Matching


def answers_in_prompts(prompts: pl.DataFrame, shown: Iterable[str], kind: str) -> list[bool]:
    """Tell for each prompt whether what the model was shown holds the answer.

    A personal object counts in any spelling. Scoring adds those that depend on the task.
    """
    matching = Matching(KINDS[kind], "substring")

    def holds(text: str, label: str) -> bool:
        if not matching.kind.personal:
            return label in text
        is_object = matching.kind.object_key(label) is not None
        spellings = matching.object_spellings(label) if is_object else ()
        return fold(label) in fold(text) or bool(matching.object_spans(text, spellings))

    answers = prompts["answer"].to_list()
    return [holds(text, answer.strip()) for answer, text in zip(answers, shown, strict=True)]
