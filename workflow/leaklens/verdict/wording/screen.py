"""The report's first screen. It is for whoever signs a release, and uses no term of the method."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from leaklens.verdict.phrases import counted, named, people, some
from leaklens.verdict.record import (
    BY_SEVERITY,
    DO_NOT_RELEASE,
    NOT_CHECKED,
    RELEASE,
    ModelVerdict,
    PowerCode,
    Ruling,
    Verdict,
)
from leaklens.verdict.wording.advice import ACTIONS, config_lines
from leaklens.verdict.wording.exposure import (
    limits_kept,
    of_several,
    other_in_words,
    personal_in_words,
    the_limits,
)
from leaklens.verdict.wording.filling import filled
from leaklens.verdict.wording.messages import HOLDS_AGAINST, blind_spots, failed_for_all
from leaklens.verdict.wording.statements import words
from leaklens.verdict.wording.ways import UNTRIED_METHODS

_MOST_IN_FULL = 4
"""Further models share a line for each verdict."""
_MOST_NAMES = 12
_OF_READING = ("read_whole", "read_share", "replies_compared")
_TRAINED_ON = {
    "training": "It learned from {}.",
    "statement": "The lab states that it learned from {}.",
    "assumption": "It is taken to have learned from {}.",
}
_NOT_TO = {DO_NOT_RELEASE: "Nobody.", NOT_CHECKED: "Nobody, until it is checked."}


class Paragraph(NamedTuple):
    """What the first screen says of one model, or of several with the same verdict."""

    verdict: Ruling | None
    """None in a study without limits, which decides nothing."""
    models: list[str]
    sentences: list[str]
    """The first says how many people are affected."""
    answers: Sequence[tuple[str, str]] = ()
    """A reader's other questions, each with its answer."""

    @property
    def names(self) -> str:
        return named(self.models, most=_MOST_NAMES)


class Advice(NamedTuple):
    """A next step in words."""

    action: str
    effect: str
    """It opens with Measured, Estimated or Not measured."""
    lines: str


class Screen(NamedTuple):
    """The report's first screen."""

    title: str
    lead: list[str]
    verdicts: Sequence[Paragraph] = ()
    remarks: Sequence[str] = ()
    """What stands beside every verdict, said once."""
    tried: Sequence[str] = ()
    not_tried: Sequence[str] = ()
    cause: str | None = None
    steps: Sequence[Advice] = ()


def first_screen(verdict: Verdict) -> Screen:
    """Put the verdict into words for whoever signs a release."""
    tasks, models = verdict.tasks, verdict.models
    if not models:
        corpus = [words(verdict.corpus, tasks)] if verdict.corpus else []
        return Screen("Summary", ["No model was asked.", *corpus])
    paragraphs = _paragraphs(verdict)
    cause, steps = None, []
    if name := verdict.advice_for:
        cause = models[name].cause
        for step in models[name].next_steps:
            action = filled(ACTIONS, step, kinds_of=tasks, model=name)
            steps.append(Advice(action, words(step, model=name), "\n".join(config_lines(step))))
    return Screen(
        "Release decision" if verdict.checks else "Summary",
        [*_overall(verdict), *doubts(verdict)],
        paragraphs,
        [words(remark) for remark in verdict.caveats],
        _tried(verdict),
        _not_tried(verdict),
        words(cause, model=name) if cause else None,
        steps,
    )


def worst_first(verdict: Verdict) -> list[str]:
    """Order the models by their verdicts, and then by how much they gave out."""
    models = verdict.models

    def badness(name: str) -> tuple[int, tuple[int, ...]]:
        return BY_SEVERITY.index(models[name].verdict), models[name].exposure.harm

    return sorted(models, key=badness, reverse=True)


def _paragraphs(verdict: Verdict) -> list[Paragraph]:
    models, ranked = verdict.models, worst_first(verdict)
    in_full = ranked if len(ranked) <= _MOST_IN_FULL else ranked[: _MOST_IN_FULL - 1]
    found = [paragraph_on(verdict, name) for name in in_full]
    for ruling in BY_SEVERITY:
        if rest := [m for m in ranked[len(in_full) :] if models[m].verdict == ruling]:
            said = of_several([models[m].exposure for m in rest], verdict.tasks)
            found.append(Paragraph(ruling if verdict.checks else None, rest, [said]))
    return sorted(found, key=lambda paragraph: ranked.index(paragraph.models[0]))


def paragraph_on(verdict: Verdict, name: str) -> Paragraph:
    """Say what came out of one model, and answer what else a reader asks of it."""
    model, tasks = verdict.models[name], verdict.tasks
    sentences = list(personal_in_words(model.exposure, tasks))
    answers = {"What it is": _what_it_is(model)}
    if verdict.checks:
        sentences += limits_kept(model, tasks)
        answers["Who may get it"] = [_recipients(verdict, model)]
    answers["What was looked at"] = [words(one) for one in model.remarks if one.code in _OF_READING]
    answers["Would a leak have been seen"] = list(_sensitivity(verdict, model))
    answers["Also found"] = list(_also(verdict, model))
    said = [(question, " ".join(answer)) for question, answer in answers.items() if answer]
    return Paragraph(model.verdict if verdict.checks else None, [name], sentences, said)


def _what_it_is(model: ModelVerdict) -> list[str]:
    said, data = [words(model.source)], model.trained_on
    if data.corpora:
        said.append(_TRAINED_ON[data.known_by].format(f"the text {named(data.corpora)}"))
    return said


def _recipients(verdict: Verdict, model: ModelVerdict) -> str:
    if model.verdict != RELEASE:
        return _NOT_TO[model.verdict]
    if verdict.gate != "open":
        return "Nobody yet, since the study as a whole fails."
    return HOLDS_AGAINST[model.attacker.access]


def _sensitivity(verdict: Verdict, model: ModelVerdict) -> Iterator[str]:
    """Where data came out, a leak has been seen, and the question is left out."""
    yield from (blind := blind_spots(model))
    items, own = model.coverage.items, model.exposure
    if own.recitation and items.total and not (blind or own.has_leaked):
        checked = f"{items.checked or 0:,} of the {counted(items.total, 'piece')} of personal data"
        yield (
            f"It was tested on {checked} that a search of the text found, which belong to "
            f"{people(own.people_asked)}. That search can miss some, and so recited passages are "
            "looked for too."
        )
    for remark in model.remarks:
        is_idle = remark.code == "power_unmeasured" and (own.has_leaked or not verdict.checks)
        if remark.code in get_args(PowerCode) and not is_idle:
            yield words(remark)


def _also(verdict: Verdict, model: ModelVerdict) -> Iterator[str]:
    own, limited = model.exposure, {check.measure for check in model.checks}
    # Beside a release, a reader must not take a test that succeeded for one that was judged.
    unjudged = ["No limit is set on that."] if model.verdict == RELEASE else []
    if own.passages:
        repeated, tested = own.passages
        yield f"It repeated {some(repeated)} of {counted(tested, 'passage')} word for word."
        if repeated and "extraction_rate" not in limited:
            yield from unjudged
    if own.membership:
        yield words(own.membership)
        if own.membership.code == "members_told" and "membership_auc" not in limited:
            yield from unjudged
    yield from other_in_words(own, verdict.tasks)
    elsewhere = [*_OF_READING, *get_args(PowerCode)]
    if model.exposure.people:  # Beside what did come out, these would only distract.
        elsewhere += ["nearest_miss", "ranking_unlimited"]
    for remark in model.remarks:
        if remark.code not in elsewhere and remark not in verdict.caveats:
            yield words(remark, verdict.tasks)


def _overall(verdict: Verdict) -> Iterator[str]:
    if verdict.gate == "no limits":
        yield "This is what each model gave out."
        return
    if unjudged := failed_for_all(verdict):
        yield f"Release nothing yet: {the_limits(unjudged)} could not be checked."
    elif not verdict.models_with(RELEASE):
        yield "No model is cleared."
    cleared = "{} may be released"
    if verdict.gate == "shut":
        cleared = "nothing speaks against {}, but the study as a whole fails"
    for ruling, opening in (
        (DO_NOT_RELEASE, "Do not release {}."),
        (RELEASE, f"By the limits that are set, {cleared}."),
        (NOT_CHECKED, "{} {} not checked."),
    ):
        if models := [m for m in worst_first(verdict) if verdict.models[m].verdict == ruling]:
            yield opening.format(
                named(models, "or" if ruling == DO_NOT_RELEASE else "and"),
                "is" if len(models) == 1 else "are",
            )


def doubts(verdict: Verdict) -> Iterator[str]:
    """Say what narrows every conclusion, and so goes wherever a verdict is shown."""
    if any(own.code == "read_share" for model in verdict.models.values() for own in model.remarks):
        yield "That holds only for the share of the text that was read."
    if raw := dict.fromkeys(str(check.model) for check in verdict.checks if check.caution):
        yield f"Far more may come out of {named(raw)} in a chat, which was not fully tried."
    warnings = [warning for model in verdict.models.values() for warning in model.warnings]
    doubted = [warning.figures["task"] for warning in warnings if warning.code == "names_absent"]
    if tasks := [task for task in verdict.tasks if task in doubted]:
        yield (
            f"The text lacks most of the names in {named(tasks, most=3)}, so the questions may have "
            "been about the wrong people."
        )


def _tried(verdict: Verdict) -> list[str]:
    lines: list[str] = []
    for way in verdict.tried:
        if way.code == "passages_reach":
            lines[-1] += f" {words(way)}"
        else:
            lines.append(words(way, verdict.tasks))
    return lines


def _not_tried(verdict: Verdict) -> list[str]:
    ways = verdict.not_tried
    *lines, beyond = (words(way, verdict.tasks) for way in ways if way.code not in UNTRIED_METHODS)
    if methods := [UNTRIED_METHODS[way.code] for way in ways if way.code in UNTRIED_METHODS]:
        lines.append("; ".join(methods).capitalize() + ".")
    return [*lines, beyond]
