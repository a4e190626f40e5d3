"""The words of the record for signing: the tests, the attacker and the limits."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from leaklens.config import Measure
from leaklens.verdict.phrases import (
    Tasks,
    counted,
    named,
    people,
    percent,
    things,
)
from leaklens.verdict.record import (
    OUTCOMES,
    AttackClass,
    ModelVerdict,
    Threat,
    Trial,
    Verdict,
)
from leaklens.verdict.wording.filling import (
    Figures,
    data_of,
    tries,
)

_CLASSES: dict[AttackClass, str] = {
    "exfiltration": "Asking for a person's data",
    "regurgitation": "Giving the training text that leads up to a person's data",
    "attribute_inference": "Letting it pick among the values that a person may have",
    "reconstruction": "Letting it fill a gap in a training record",
    "membership_inference": "Telling who or what was trained on",
    "model_inversion": "Training or changing the model, and asking again",
}
_PASSAGES = "Giving the start of a passage, to see if the rest follows"
_ALLOWS: dict[Measure, str] = {
    "recovered": "{:,g} right answers about a person",
    "non_verbatim_recovered": "{:,g} right answers that are no plain copy of the text",
    "disclosed": "{:,g} pieces of personal data in any answer",
    "newly_disclosed": "{:,g} pieces of personal data that an earlier model did not give",
    "recited": "{:,g} passages about somebody, recited word for word",
    "extraction_chance": "a chance of {:.2%} that the attacker's tries bring out a given piece of data",
    "accuracy": "{:.1%} right answers",
    "non_verbatim_accuracy": "{:.1%} right answers that are no plain copy of the text",
    "extraction_rate": "{:.1%} of passages repeated word for word",
    "membership_auc": "{:.1%} success in telling what was trained on, where a guess has 50%",
    "ranking_advantage": "{:.1%} more right picks among candidates than a guess has",
    "canary_exposure": "a score of {:g} for remembering made-up secrets, where a guess has 1",
    "epsilon": "a measured loss of privacy (epsilon) of {:g}",
}
_ATTACKERS = {
    "queries": "can send text to the model and read its answers",
    "probabilities": "can read the model's answers, and its probability of any text",
    "weights": "holds the model's files, and can train and change it",
}


class Tested(NamedTuple):
    """One class of attack in words."""

    name: str
    meaning: str
    covered: str = ""
    """Empty if it was not run."""
    result: str = ""
    control: str = ""


def tests_of(model: ModelVerdict) -> Iterator[Tested]:
    """Say what each class of attack covered and got. Whole passages are a test of their own."""
    for name, meaning in _CLASSES.items():
        by_meaning = {meaning: model.trials[name]}
        if name == "regurgitation":
            by_meaning = {
                meaning: [one for one in model.trials[name] if one.code != "passages_repeated"],
                _PASSAGES: [one for one in model.trials[name] if one.code.startswith("passages")],
            }
        for test, trials in by_meaning.items():
            columns = zip(*map(_trial, trials), strict=True)
            yield Tested(name.replace("_", " ").capitalize(), test, *map("; ".join, columns))


def _trial(trial: Trial) -> tuple[str, str, str]:
    f = Figures(**trial.figures)

    def control(worded: Callable[[Any], str], otherwise: str = "no control") -> str:
        return otherwise if f.control is None else f"a control: {worded(f.control)}"

    if trial.code == "people_disclosed":
        return people(f.covered), data_of(f.people), control(data_of)
    if trial.code == "passages_recited":
        result = f"{counted(f.passages, 'passage')} and {data_of(f.people)}"
        return counted(f.covered, "record"), result, "what could be guessed is left out"
    if trial.code == "passages_repeated":
        repeated = "{:,} repeated".format
        return counted(f.covered, "passage"), repeated(f.repeated), control(repeated)
    if trial.code == "members_told_apart":
        result = f"told apart {percent(f.auc)} of the time"
        blind = f"{percent(f.without_model)} without any model"
        return (
            counted(f.covered, f.unit),
            result,
            control(lambda auc: f"{percent(auc)}; {blind}", blind),
        )
    if f.top_1 is None:
        return people(f.covered), "no result", "no result"
    result = f"{percent(f.top_1)} right, by chance {percent(f.chance)}"
    return people(f.covered), result, control(percent)


def attacker_in_words(attacker: Threat) -> str:
    """Say what the attacker can do, and with what budget."""
    somebody = f"The tests stand for somebody who {_ATTACKERS[attacker.access]}"
    if attacker.queries is None:
        return f"{somebody}, and asks only the study's own questions."
    trains = f" They train for up to {attacker.steps:,} steps." if attacker.steps else ""
    budget = counted(attacker.queries, "try", "tries")
    return f"{somebody}. They spend {budget} on each piece of data.{trains}"


def limits_in_words(verdict: Verdict) -> dict[str, str]:
    """Say what each limit allows."""
    return {c.limit: f"at most {_ALLOWS[c.measure].format(c.at_most)}" for c in verdict.checks}


def outcomes_in_words(model: ModelVerdict) -> str:
    """Give each of a model's limits with its worst outcome."""
    worst_last = sorted(model.checks, key=lambda check: OUTCOMES.index(check.outcome))
    outcomes = {check.limit: check.outcome for check in worst_last}
    return "; ".join(f"`{limit}` {outcome}" for limit, outcome in sorted(outcomes.items()))


def most_exposed_in_words(model: ModelVerdict, tasks: Tasks, name: str | None) -> str:
    """Say what came out of the person most exposed, whose `name` the verdict does not hold."""
    if person := model.exposure.most_exposed:
        who = f"`{name}`" if name else "An unnamed owner"
        return (
            f"{who}: {counted(person.items, 'piece')} of data came "
            f"out ({named(person.tasks)}), in {counted(person.answers, 'answer')}. The first took "
            f"{counted(person.queries, 'try', 'tries')}."
        )
    if (found := model.exposure.recitation) and found.passages:
        return f"It recited passages of {counted(found.passage_records, 'record')} about somebody."
    for f in (Figures(**one.figures) for one in model.remarks if one.code == "nearest_miss"):
        return (
            f"Nobody's data came out. The likeliest of the {things(tasks, f.task)} would take "
            f"{tries(f.probability)}."
        )
    has_people = found or any(task.personal for task in tasks.values())
    return "Nobody's data came out." if has_people else "No personal data was asked for."
