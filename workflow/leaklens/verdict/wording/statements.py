"""Any statement of a verdict in words."""

from typing import Any

from leaklens.verdict.phrases import (
    Tasks,
)
from leaklens.verdict.record import (
    Cause,
    Check,
    Gap,
    NextStep,
    Remark,
    Shortfall,
    Source,
    Statement,
    Way,
)
from leaklens.verdict.wording.advice import EFFECTS, cause_in_words
from leaklens.verdict.wording.checks import CHECKS, GAPS, SHORTFALLS
from leaklens.verdict.wording.filling import Words, filled
from leaklens.verdict.wording.remarks import REMARKS, SOURCES
from leaklens.verdict.wording.ways import WAYS

WORDS: dict[type, Words] = {
    Shortfall: SHORTFALLS,
    Check: CHECKS,
    Gap: GAPS,
    Remark: REMARKS,
    Source: SOURCES,
    Way: WAYS,
    Cause: dict.fromkeys(
        ("not_in_text", "repetition", "no_cause", "training_text_holds"), cause_in_words
    ),
    NextStep: EFFECTS,
}


def words(statement: Statement[Any], tasks: Tasks | None = None, **context: object) -> str:
    """Say one statement. The study's `tasks` name the things that it speaks of."""
    return filled(WORDS[type(statement)], statement, kinds_of=tasks or {}, **context)
