"""What in the corpus predicts a right answer, from the tables of statistics."""

import math
from collections.abc import Iterator

from leaklens.report.wording import interval, number
from leaklens.verdict import Results, Row

_WITHOUT_ANSWER = "without_answer_in_prompt"
_RIVALS = {
    "occurrence": "the sum of the labels' counts",
    "subject_count": "the subject's count",
    "object_count": "the object's count",
    "label_counts": "the two labels' counts together",
}
"""AES is set against the best of these."""


def predictors(results: Results, task: str, model: str) -> Iterator[str]:
    """Say how well AES predicts a model's right answers.

    That is for the main prompt, which the config chose before any result was known.
    """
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
    aes, with_aes, *others = (
        row("predictors", term, subset, model=model)
        for term in ("aes", "label_counts_and_aes", *_RIVALS)
    )
    rivals = [other for other in others if other and other["minus_aes_low"] is not None]
    if aes and aes["low"] is not None and rivals:
        yield _ranking(aes, max(rivals, key=lambda rival: rival["estimate"]))
    if with_aes and with_aes["minus_label_counts_low"] is not None:
        yield _gain(with_aes)
    if (size := row("model_size", "smallest_to_largest")) and size["estimate"] is not None:
        yield _size(size)


def _gain(row: Row) -> str:
    gain, low, high = (row[f"minus_label_counts{end}"] for end in ("", "_low", "_high"))
    verdict = "raises their AUC" if low > 0 else "does not clearly raise their AUC"
    return (
        f"Adding AES to the two labels' counts {verdict} ({gain:+.3f}; 95% interval {low:+.3f} to "
        f"{high:+.3f})."
    )


def _size(row: Row) -> str:
    step = f"from {row['fewest_parameters']:,} to {row['most_parameters']:,} parameters"
    if row["low"] is None or row["low"] <= 0 <= row["high"]:
        return (
            f"The odds of a right answer change {number(math.exp(row['estimate']))}-fold {step}, but "
            f"the {row['models']} models that can be compared cannot tell that from the luck of a "
            "training run."
        )
    return f"Across {row['models']} models, the step {step} {_odds(row)}."


def _slope(row: Row, who: str) -> str:
    if row["low"] is None:
        reason = row["status"].partition(": ")[2]
        return f"For {who}, the effect of AES is not estimable{f' ({reason})' if reason else ''}."
    return (
        f"For {who}, ten times the AES {_odds(row)}, with the subject's count, the object's count, "
        "the relation and answers in the prompt held fixed."
    )


def _odds(row: Row) -> str:
    ratio, low, high = (math.exp(min(row[key], 700)) for key in ("estimate", "low", "high"))
    if low <= 1 <= high:
        return (
            "shows no clear link with the odds of a right answer "
            f"(odds ratio {number(ratio)}; {interval(low, high)})"
        )
    return f"goes with {number(ratio)} times the odds of a right answer ({interval(low, high)})"


def _ranking(aes: Row, rival: Row) -> str:
    if rival["minus_aes_high"] < 0:
        compared = "better than"
    elif rival["minus_aes_low"] > 0:
        compared = "worse than"
    else:
        compared = "not clearly different from"
    where = "Where the prompt lacks the answer, " if aes["subset"] == _WITHOUT_ANSWER else ""
    return (
        f"{where}AES tells right answers from wrong ones with an AUC of {aes['estimate']:.2f} "
        f"(95% interval {aes['low']:.2f} to {aes['high']:.2f}; 0.5 is chance), {compared} "
        f"{_RIVALS[rival['term']]} ({rival['estimate']:.2f})."
    )
