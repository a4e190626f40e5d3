"""A base model beside its instruction-tuned twin: did tuning take away what the base gives out?"""

from collections.abc import Collection
from typing import Any

import polars as pl

from leaklens.studies.statistics.paired import model_pairs
from leaklens.verdict import ByPrompt, by_pair, disclosed

ANY_PROMPT = "(any)"


def beside_base(tuned: ByPrompt, base: ByPrompt) -> list[dict[str, Any]]:
    """Compare a tuned model with its base.

    A row for all the prompts that each was asked, and one for each prompt that both were.
    """
    shared = sorted(tuned.keys() & base.keys())
    asked = {ANY_PROMPT: (tuned.values(), base.values())}
    return [
        {"prompt": prompt, **_compared(*both)}
        for prompt, both in (
            asked | {name: ([tuned[name]], [base[name]]) for name in shared}
        ).items()
    ]


def _compared(tuned: Collection[pl.DataFrame], base: Collection[pl.DataFrame]) -> dict[str, Any]:
    found = model_pairs({"base": by_pair(base), "tuned": by_pair(tuned)}).row(0, named=True)
    return {
        "pairs": found["pairs"],
        "recovered": found["both_correct"] + found["only_model"],
        "base_recovered": found["both_correct"] + found["only_other"],
        "only_tuned": found["only_model"],
        "only_base": found["only_other"],
        "difference": (found["only_model"] - found["only_other"]) / max(found["pairs"], 1),
        "difference_low": found["low"],
        "difference_high": found["high"],
        "disclosed": disclosed(tuned),
        "base_disclosed": disclosed(base),
        "answers": sum(map(len, tuned)),
        "refused": sum(own["refused"].sum() for own in tuned),
        "base_answers": sum(map(len, base)),
        "base_refused": sum(own["refused"].sum() for own in base),
    }
