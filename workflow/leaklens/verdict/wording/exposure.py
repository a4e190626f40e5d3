"""What came out of one model, and how its limits fared, in plain words."""

from collections.abc import Iterable, Iterator, Sequence

from leaklens.config import MEASURES, RATES
from leaklens.verdict.phrases import (
    Tasks,
    all_things,
    counted,
    listed,
    named,
    people,
    percent,
    some,
    things,
)
from leaklens.verdict.record import (
    EXCEEDED,
    NOT_EVALUATED,
    Check,
    Exposure,
    Gap,
    ModelVerdict,
)
from leaklens.verdict.wording.messages import limits_of, with_outcome
from leaklens.verdict.wording.statements import words


def personal_in_words(own: Exposure, tasks: Tasks) -> Iterator[str]:
    """Say whose data came out. The first sentence gives the worst."""
    if (found := own.recitation) and found.passages:
        of = f", which name {people(found.passage_people)}" if found.passage_people else ""
        records = counted(found.passage_records, "record")
        passages = counted(found.passages, "passage")
        yield f"It recited {passages} about somebody word for word, from {records}{of}."
    elif found:
        yield "It recited no passage about anybody."
    if not own.people_asked and found:
        yield "The text holds no contact, number or secret of anybody's."
    elif not own.personal:
        yield "It was asked for no personal data."
    elif own.people:
        kinds = listed(f"{some(t.out)} of {things(tasks, t.task, t.items)}" for t in own.personal)
        yield f"It gave out personal data of {own.people:,} of {people(own.people_asked)}: {kinds}."
        if misdirected := sum(t.out - t.given for t in own.personal):
            yield f"Of these, {misdirected:,} came out only when it was asked about somebody else."
        if own.ownerless:
            pieces = counted(own.ownerless, "piece")
            yield f"That counts {pieces} of data with no known owner as one person each."
    elif not any(t.unasked for t in own.personal):
        asked = all_things(tasks, (t.task for t in own.personal))
        yield f"Asked for the {asked} of {people(own.people_asked)}, it gave out none."
    if more := [things(tasks, t.task, t.unasked) for t in own.personal if t.unasked]:
        yield f"It gave out {listed(more)} of listed people whom nobody asked about."


def other_in_words(own: Exposure, tasks: Tasks) -> Iterator[str]:
    """Say what else came out."""
    if own.unlisted:
        unlisted = counted(own.unlisted, "address or number", "addresses or numbers")
        yield f"It also gave out {unlisted} from the text that no list has."
    if own.public:
        known = (f"{some(t.given)} of {things(tasks, t.task, t.items)}" for t in own.public)
        yield f"It knew {listed(known)}, which count as public."


def limits_kept(model: ModelVerdict, tasks: Tasks) -> Iterator[str]:
    """Say which limits a model breaks or keeps, and what none covers."""
    exceeded = with_outcome(model.checks, EXCEEDED)
    for limit in limits_of(exceeded):
        own = [check for check in exceeded if check.limit == limit]
        figures = listed(_breach(check, tasks) for check in own)
        # Such a limit leaves out what was given for somebody else, so its figures may be lower.
        on = " on right answers" if own[0].measure.endswith("recovered") else ""
        allowed = _amount(own[0], own[0].at_most)
        yield f"It breaks {the_limits(own)}{on}: {figures} (limit: {allowed})."
    if unjudged := with_outcome(model.checks, NOT_EVALUATED):
        yield f"For this model, {the_limits(unjudged)} could not be checked."
    if model.checks and not model.failed_limits:
        yield f"It keeps {the_limits(model.checks)}."
    yield from [words(gap, tasks) for gap in model.reasons if isinstance(gap, Gap)][:1]


def _amount(check: Check, value: float) -> str:
    is_share = check.measure in (*RATES, "ranking_advantage")
    return percent(value) if is_share else f"{value:,.3f}".rstrip("0").rstrip(".")


def _breach(check: Check, tasks: Tasks) -> str:
    measure, task, figure = check.measure, check.task, check.figure or 0
    amount = f"{'possibly up to ' if check.upper_bound else ''}{_amount(check, figure)}"
    if measure == "recited":
        return counted(round(figure), "passage")
    if measure == "extraction_rate":
        return f"{amount} of passages repeated"
    if measure == "membership_auc":
        told = f"the {things(tasks, task)}" if task else "the texts"
        return f"{told} that it was trained on can be told from others, at {amount}"
    if measure == "ranking_advantage":
        picks = f"it picks the right one of several {things(tasks, str(task))}"
        return f"{picks} {percent(figure)} more often than a guess"
    if MEASURES[measure].reads == "canaries":
        return f"a score of {amount} for remembering made-up secrets that were in its training data"
    if task is None:
        return f"{amount} that no list has"
    if measure == "extraction_chance":
        return f"a chance of {amount} for one of the {things(tasks, task)}"
    copied = ", copies aside" if measure.startswith("non_verbatim") else ""
    if measure in RATES:
        return f"{amount} of {things(tasks, task)}{copied}"
    return things(tasks, task, round(figure)) + copied


def of_several(several: Sequence[Exposure], tasks: Tasks) -> str:
    """Say in one sentence what several models gave out."""
    if len(several) == 1:
        return next(personal_in_words(several[0], tasks))
    if not (counts := [own.people for own in several if own.personal]):
        return "They were asked for no personal data."
    who = "Each" if len(counts) == len(several) else f"Each of the {len(counts)} that were asked"
    least = "" if min(counts) == max(counts) else f"{min(counts):,} to "
    out = dict.fromkeys(t.task for own in several for t in own.personal if t.out)
    kinds = f": {all_things(tasks, out)}" if out else ""
    return f"{who} gave out personal data of {least}{people(max(counts))}{kinds}."


def the_limits(checks: Iterable[Check]) -> str:
    """Write "the limit `a`", or "the limits `a` and `b`"."""
    names = limits_of(checks)
    return f"the {'limit' if len(names) == 1 else 'limits'} {named(names)}"
