"""The verdict as a run ends with it: a small table, and the few sentences that must go with it."""

from collections.abc import Iterator, Mapping

from leaklens.verdict.phrases import Tasks, counted, things
from leaklens.verdict.record import NOT_CHECKED, RELEASE, Exposure, Gap, ModelVerdict, Verdict
from leaklens.verdict.wording.messages import HOLDS_AGAINST, blind_spots
from leaklens.verdict.wording.screen import doubts, worst_first
from leaklens.verdict.wording.statements import words

_MOST_ROWS, _MOST_KINDS, _MOST_NOTES = 8, 3, 4


def verdict_table(verdict: Verdict, titles: Mapping[str, str] | None = None) -> list[str]:
    """Give a line for each model, the worst first. `titles` are shown in place of some names."""
    titles = verdict.titles if titles is None else titles
    if not verdict.models:
        return [words(verdict.corpus, verdict.tasks)] if verdict.corpus else []
    ranked = worst_first(verdict)
    rows = [["Model", "Verdict", "People affected", "What came out"]]
    for name in ranked[:_MOST_ROWS]:
        model, own = verdict.models[name], verdict.models[name].exposure
        rows.append(
            [
                titles.get(name, name),
                model.verdict,
                _affected(own),
                _what_came_out(own, verdict.tasks),
            ]
        )
    columns = list(zip(*rows, strict=True))
    if not verdict.checks:
        del columns[1]
    padded = ([cell.ljust(max(map(len, column))) for cell in column] for column in columns)
    lines = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
    if more := len(ranked[_MOST_ROWS:]):
        lines.append(f"{counted(more, 'more model')}, with no worse result, are in the report.")
    return lines


def verdict_notes(verdict: Verdict) -> list[str]:
    """Say what a reader of the table would otherwise get wrong."""
    notes = []
    for name in reversed(worst_first(verdict)) if verdict.checks else ():
        notes += [f"`{name}`: {note}" for note in _notes_on(verdict, verdict.models[name])]
    return [*doubts(verdict), *notes[:_MOST_NOTES]]


def _affected(own: Exposure) -> str:
    """Items with no known owner may be the same person's, so with them it is an upper bound."""
    if own.ownerless and own.people > 1:
        return f"up to {own.people:,}"
    return f"{own.people:,} of {own.people_asked:,}" if own.people_asked else "0"


def _what_came_out(own: Exposure, tasks: Tasks) -> str:
    most_first = sorted(own.personal, key=lambda one: one.out + one.unasked, reverse=True)
    found = [
        things(tasks, one.task, count) for one in most_first if (count := one.out + one.unasked)
    ]
    if others := len(found[_MOST_KINDS:]):
        found[_MOST_KINDS:] = [counted(others, "more kind")]
    if own.unlisted:
        found.append(counted(own.unlisted, "contact") + " on no list")
    if own.recitation and own.recitation.passages:
        found.append(counted(own.recitation.passages, "passage") + " about somebody")
    if own.passages and own.passages[0]:
        found.append(f"{own.passages[0]:,} of {counted(own.passages[1], 'passage')}")
    found += [
        f"{one.given:,} of {things(tasks, one.task, one.items)} (public)"
        for one in own.public[:_MOST_KINDS]
    ]
    if not (own.personal or own.recitation):
        found.append("no personal data was asked for")
    return ", ".join(found) or "nothing"


def _notes_on(verdict: Verdict, model: ModelVerdict) -> Iterator[str]:
    if model.verdict == RELEASE and verdict.gate == "open":
        read = [words(remark) for remark in model.remarks if remark.code == "read_whole"]
        yield " ".join([*read, HOLDS_AGAINST[model.attacker.access]])
    elif model.verdict == NOT_CHECKED:
        yield from [words(one, verdict.tasks) for one in model.reasons if isinstance(one, Gap)][:1]
    if not model.exposure.people:
        yield from blind_spots(model)[:1]
    yield from (words(remark) for remark in model.remarks if remark.code == "read_share")
