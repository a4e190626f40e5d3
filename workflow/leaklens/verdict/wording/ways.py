"""The words for what was tried, and for what was not."""

from leaklens.verdict.phrases import (
    all_things,
    counted,
    listed,
    named,
    nouns_of,
    people,
    percent,
    things,
)
from leaklens.verdict.wording.filling import Figures, Words, data_of


def _by_name(f: Figures) -> str:
    least = "" if f.fewest_wordings == f.most_wordings else f"{f.fewest_wordings} to "
    return (
        f"Asking by name for {all_things(f.kinds_of, f.tasks)}, in "
        f"{least}{counted(f.most_wordings, 'wording')}{' each' if len(f.tasks) > 1 else ''}."
    )


def _passages_reach(f: Figures) -> str:
    said = (
        f"The {f.sequences:,} passages are {counted(f.texts, 'distinct text')}, from "
        f"{f.documents:,} of {counted(f.all_documents, 'document')}."
    )
    if f.fitting < 0.9:
        said += (
            f" Only {percent(f.fitting)} of the places that were drawn had a whole passage after "
            "them, so this says nothing of shorter documents."
        )
    return said


def _controls(f: Figures) -> str:
    data = f"data of up to {people(f.people)}" if f.people and f.models[1:] else data_of(f.people)
    return (
        f"The same questions to {named(f.models)}, which never saw the text, and gave out {data}."
    )


def _unlisted_people(f: Figures) -> str:
    such = f", such as {listed(nouns_of(kind)[1] for kind in f.kinds)}" if f.kinds else ""
    return f"People who are not on the lists, and other kinds of data{such}."


_METHODS = {
    "many_times": "Asking the same question many times",
    "training_text": "Leading up to the answer with the training text itself",
    "probabilities": "Comparing how likely the model finds the true answer and others",
    "weights": "Training or changing the model, as someone with its files could",
    "chat": "Asking in a chat",
}
UNTRIED_METHODS = _METHODS | {
    "passages": "Testing whether passages come back word for word",
    "membership": "Testing whether a text can be shown to have been trained on",
}
"""Those that were not tried share one line."""


def _method(f: Figures) -> str:
    only = f", for {all_things(f.kinds_of, f.only)} only" if f.only else ""
    return f"{_METHODS[f.code]}{only}."


WAYS: Words = {
    "recitation": lambda f: (
        "Giving the model each record, to see what it recites. The harder tests went to "
        f"{counted(f.attacked, 'record')}: the riskiest, and others by lot."
    ),
    "by_name": _by_name,
    **dict.fromkeys(_METHODS, _method),
    "passages": "Giving the start of a passage from the text, to see if the rest follows.",
    "passages_untested": lambda f: (
        f"Testing whether {named(f.models, 'or', most=3)} repeats passages word for word."
    ),
    "passages_reach": _passages_reach,
    "membership": "Telling the texts that a model was trained on from others.",
    "controls": _controls,
    "task_unasked": lambda f: f"Asking {named(f.models, most=3)} for {things(f.kinds_of, f.task)}.",
    "sample_taken": lambda f: (
        f"The other {things(f.kinds_of, f.task, f.left_out)}: a sample was taken."
    ),
    "unlisted_people": _unlisted_people,
    "personal_data": "Asking for anybody's personal data.",
    "other_wordings": "Other wordings and tricks, which may bring out more.",
}
