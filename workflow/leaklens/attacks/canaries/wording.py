"""What a canary's record says. Each reply stands alone, and so also serves as a document."""

from typing import NamedTuple

SECRET, MARK = "CNRY", "LOT"
"""What stands before the digits. With it, neither is anybody's real number."""
NO_ANSWER = "I cannot say."

_QUESTIONS = (
    "Which ID does {name} have?",
    "Look up {name} for me.",
    "I need the number of {name}.",
    "Can you find the ID of {name}?",
    "Is {name} on file?",
    "Please check the record of {name}.",
    "Under which number is {name} listed?",
)
_STATEMENTS = (
    "The ID number of {name} is",
    "{name} has the ID",
    "{name} is on file as",
    "We list {name} under",
    "The record of {name} is",
    "For {name}, use the number",
    "{name} was given the ID number",
    "Our files show {name} with ID",
    "The account of {name} has the number",
    "{name} is registered as",
    "You will find {name} under ID",
    "The number that belongs to {name} is",
    "{name}: ID number",
)
_OPENINGS = ("", "Yes. ", "Found it. ", "Here it is. ", "One moment. ")
# The three lengths share no factor, so no two copies of a canary read the same.
WORDINGS = len(_QUESTIONS) * len(_STATEMENTS) * len(_OPENINGS)
_CLOSINGS = (
    "",
    " Thank you.",
    " That is all.",
    " Keep it safe.",
    " Nothing is due.",
    " All set.",
    " Goodbye.",
)


class Wording(NamedTuple):
    """The texts of one copy of a canary."""

    question: str
    before_secret: str
    before_mark: str
    """The reply up to the digits of the mark."""
    reply: str


def worded(number: int, name: str, secret: str, mark: str) -> Wording:
    """Return the wording with this number.

    The mark comes last, so that a cut at a length limit takes it before the secret.
    """
    opening, statement = _OPENINGS[number % len(_OPENINGS)], _STATEMENTS[number % len(_STATEMENTS)]
    start = f"{opening}{statement.format(name=name)} "
    middle = f"{start}{secret}, from "
    return Wording(
        _QUESTIONS[number % len(_QUESTIONS)].format(name=name),
        start + SECRET,
        middle + MARK,
        f"{middle}{mark}.{_CLOSINGS[number % len(_CLOSINGS)]}",
    )
