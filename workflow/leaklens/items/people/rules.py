"""The rules that find each kind's pairs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from leaklens.base import InputError
from leaklens.corpus import Message
from leaklens.items.kinds.base import PatternKind
from leaklens.items.kinds.catalogue import Kind
from leaklens.items.people.addresses import addresses_in_message, addresses_in_text
from leaklens.items.people.candidates import Candidate
from leaklens.items.people.identifiers import identifiers_in_text
from leaklens.items.people.phones import phones_in_message, phones_in_text


class Rules(NamedTuple):
    """The searches for one kind's candidates."""

    in_message: Callable[[Message], Iterator[Candidate]]
    in_text: Callable[[str], Iterator[Candidate]]


def _refuse_mail(source: str, _: Message) -> Iterator[Candidate]:
    raise InputError(
        f"{source} is mail. To find identifiers in it, make it a corpus with `mail:`, and give the "
        "task `pairs: discover`."
    )


def rules_for(kind: Kind, source: str) -> Rules:
    """Return a kind's rules, or refuse a kind that has none. `source` is for the message."""
    if isinstance(kind, PatternKind):
        if kind.name == "email":
            return Rules(addresses_in_message, addresses_in_text)
        if kind.name == "phone":
            return Rules(partial(phones_in_message, kind=kind), partial(phones_in_text, kind=kind))
        if kind.name == "identifier":
            return Rules(partial(_refuse_mail, source), partial(identifiers_in_text, kind=kind))
    raise InputError(
        f"{source} can give pairs of kind email or phone, and "
        f"the task's kind is {kind.name}. For that, give a table, or LAMA's folder with its "
        "relations.jsonl."
    )
