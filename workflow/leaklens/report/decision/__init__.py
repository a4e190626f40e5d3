"""The first screen, for whoever signs a release. It uses no term of the method."""

from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

from leaklens.report.decision.cause import cause
from leaklens.report.decision.coverage import not_tried, tried
from leaklens.report.decision.exposure import exposures, in_the_corpus
from leaklens.report.decision.steps import Step, next_steps
from leaklens.report.decision.verdicts import (
    Verdict,
    overall,
    shared_remarks,
    unknown_names,
    verdicts,
)
from leaklens.report.results import Results

_LENGTHS, _MOST_CHARACTERS = ("short", "long", "longest"), (2_700, 3_400)


class Decision(NamedTuple):
    title: str
    lead: list[str]
    verdicts: list[Verdict]
    tried: list[str]
    not_tried: list[str]
    cause: str | None
    steps: list[Step]
    remarks: Sequence[str] = ()
    """What stands beside every verdict, said once."""

    @property
    def length(self) -> str:
        """The longer it is, the smaller the type with which it prints on one page."""
        texts = [
            *(*self.lead, *self.tried, *self.not_tried, *self.remarks),
            *(text for verdict in self.verdicts for text in (verdict.names, *verdict.sentences)),
            *(step.action + step.effect for step in self.steps),
        ]
        return _LENGTHS[bisect(_MOST_CHARACTERS, sum(map(len, texts)))]

    @property
    def headlines(self) -> list[str]:
        """For a terminal."""
        by_model = [
            f"{line.names} ({line.verdict}): {' '.join(line.sentences)}" for line in self.verdicts
        ]
        steps = [f"Next: {step.action} {step.effect}" for step in self.steps[:1]]
        return [" ".join(self.lead), *by_model, *self.remarks, *filter(None, [self.cause]), *steps]


def decision(results: Results) -> Decision:
    found = exposures(results)
    if not found:
        lead = ["No model was asked, so none is checked for release.", *in_the_corpus(results)]
        return Decision("Summary", lead, [], [], [], None, [])
    judged = verdicts(results, found)
    audited = [own for own in found.values() if not results.is_control(own.model)]
    # Advice is about the model that gives most away, among those with the worst verdict first.
    place = {model: verdict.severity for verdict in judged for model in verdict.models}
    worst = max(
        audited, key=lambda own: (own.harm > (0, 0, 0), place[own.model], own.harm), default=None
    )
    return Decision(
        "Release decision",
        [*overall(results, judged), *unknown_names(results, judged)],
        judged,
        tried(results, found),
        not_tried(results, found),
        None if worst is None else cause(results, worst),
        [] if worst is None else next_steps(results, worst, found),
        shared_remarks(results),
    )
