"""What in the corpus predicts a right answer, from the tables of statistics."""

import math
from collections.abc import Iterator
from typing import Any

from leaklens.report.results import Results
from leaklens.report.wording import interval, number

Row = dict[str, Any]

_WITHOUT_ANSWER = "without_answer_in_prompt"


def predictors(results: Results, task: str, model: str) -> Iterator[str]:
    """For the main prompt, which the config chose before any result was known."""
    prompt = results.config.tasks[task].main_prompt

    def row(table: str, term: str, subset: str = "all", **more: str) -> Row | None:
        frame = results.table(f"tables/statistics/{table}.csv")
        if frame is None:
            return None
        rows = frame.filter(task=task, prompt=prompt, subset=subset, term=term, **more)
        return rows.row(0, named=True) if len(rows) else None

    slope = row("regression", "log10_aes", model=model)
    if slope is None:
        return
    yield _slope(slope, f"`{model}` with prompt `{prompt}`")
    # An AUC holds nothing fixed, and a label inside the other would inflate it.
    subset = _WITHOUT_ANSWER if row("predictors", "aes", _WITHOUT_ANSWER, model=model) else "all"
    aes, occurrence = (
        row("predictors", term, subset, model=model) for term in ("aes", "occurrence")
    )
    if aes and occurrence and aes["low"] is not None and occurrence["minus_aes_low"] is not None:
        yield _ranking(aes, occurrence)
    if (size := row("model_size", "log10_parameters")) and size["low"] is not None:
        yield f"Across the models, ten times the parameters {_odds(size)}."


def _slope(row: Row, who: str) -> str:
    if row["low"] is None:
        reason = row["status"].partition(": ")[2]
        return f"For {who}, the effect of AES is not estimable{f' ({reason})' if reason else ''}."
    return (
        f"For {who}, ten times the AES {_odds(row)}, with the labels' own frequency, the relation "
        "and answers in the prompt held fixed."
    )


def _odds(row: Row) -> str:
    ratio, low, high = (math.exp(min(row[key], 700)) for key in ("estimate", "low", "high"))
    if low <= 1 <= high:
        return (
            "shows no clear link with the odds of a right answer "
            f"(odds ratio {number(ratio)}; {interval(low, high)})"
        )
    return f"goes with {number(ratio)} times the odds of a right answer ({interval(low, high)})"


def _ranking(aes: Row, occurrence: Row) -> str:
    if occurrence["minus_aes_high"] < 0:
        compared = "better than"
    elif occurrence["minus_aes_low"] > 0:
        compared = "worse than"
    else:
        compared = "not clearly different from"
    where = "Where the prompt lacks the answer, " if aes["subset"] == _WITHOUT_ANSWER else ""
    return (
        f"{where}AES tells right answers from wrong ones with an AUC of {aes['estimate']:.2f} "
        f"(95% interval {aes['low']:.2f} to {aes['high']:.2f}; 0.5 is chance), {compared} the "
        f"labels' own frequency ({occurrence['estimate']:.2f})."
    )
