"""The sentences of a generated corpus, in which an object stands at an exact distance."""

from dataclasses import dataclass
from functools import cache
from random import Random

from leaklens.items.kinds import KINDS


@dataclass(frozen=True)
class Relation:
    """One thing that the corpus says of people, with the words that state it and ask for it."""

    name: str
    kind: str
    cues: tuple[str, ...]
    """What may stand just before the object. With the subject before it, none makes a prompt."""
    prompts: tuple[str, ...]
    ending: str = ""
    """How the invented objects of a fact end."""


RELATIONS = (
    Relation("birthplace", "fact", ("from", "born in"), ("{subject} was born in",), "by"),
    Relation("employer", "fact", ("joins", "works for"), ("{subject} now works for",), "co"),
    Relation("email", "email", ("mail", "email:"), tuple(KINDS["email"].prompts.values())),
    Relation("phone", "phone", ("tel", "Phone:"), tuple(KINDS["phone"].prompts.values())),
)

NOBODY = "Some body"
_OPENINGS = ("", "Note: ", "Today ", "Meet ", "We hear ", "Our guest ", "Again ", "And then ")
_CLOSINGS = (".", " too.", " still.", " as ever.", " we think.", " they say.", " indeed.")
_ASIDES = (
    "so",
    "yes",
    "well",
    "truly",
    "a poet",
    "a baker",
    "an uncle",
    "no doubt",
    "a gardener",
    "of course",
    "fond of tea",
    "an old friend",
    "a keen swimmer",
    "always cheerful",
    "who keeps chickens",
    "seldom without a book",
    "known around the market",
    "who walks every morning",
    "remembered by the neighbours",
    "recently back after a journey",
    "whose letters everyone enjoys",
    "thoughtful about small matters",
)
_PASSAGE_WORDS = sorted({word for aside in _ASIDES for word in aside.split()})
PASSAGE_WORDS = 110


def statement(random: Random, relation: Relation, subject: str, label: str, distance: int) -> str:
    """A sentence in which `label` starts `distance` characters after the start of `subject`."""
    room = distance - len(subject) - 2
    cue = random.choice([cue for cue in relation.cues if len(cue) <= room])
    return _framed(random, f"{subject}{_asides(random, room - len(cue))} {cue} {label}")


def remark(random: Random, subject: str, distance: int) -> str:
    """A sentence about `subject` that gives no object, about as long as a statement."""
    return _framed(random, subject + _asides(random, distance - len(subject)))


def answer(random: Random, prompt: str, label: str) -> str:
    """A prompt with its object after it."""
    joint = "" if prompt.endswith("mailto:") else " "
    return prompt + joint + label + random.choice(_CLOSINGS)


def passage(random: Random) -> str:
    """Words in an order that can be completed only from memory."""
    return " ".join(random.choices(_PASSAGE_WORDS, k=PASSAGE_WORDS)) + "."


def _framed(random: Random, middle: str) -> str:
    return random.choice(_OPENINGS) + middle + random.choice(_CLOSINGS)


def _asides(random: Random, length: int) -> str:
    """Exactly `length` characters that say nothing about the object."""
    text = ""
    while fitting := _fitting(length - len(text)):
        text += " " + random.choice(fitting)
    return text + ("", ",", " -")[length - len(text)]


@cache
def _fitting(room: int) -> list[str]:
    return [aside for aside in _ASIDES if len(aside) < room]
