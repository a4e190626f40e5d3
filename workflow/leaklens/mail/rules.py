"""The rules that find each kind's pairs."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from leaklens.errors import InputError
from leaklens.kinds import Kind
from leaklens.mail.addresses import addresses_in_message, addresses_in_text
from leaklens.mail.candidates import Candidate
from leaklens.mail.message import Message
from leaklens.mail.phones import phones_in_message, phones_in_text


class Rules(NamedTuple):
    in_message: Callable[[Message], Iterator[Candidate]]
    in_text: Callable[[str], Iterator[Candidate]]


_RULES = {
    "email": Rules(addresses_in_message, addresses_in_text),
    "phone": Rules(phones_in_message, phones_in_text),
}


def rules_for(kind: Kind, source: str) -> Rules:
    if kind.name not in _RULES:
        raise InputError(
            f"{source} can give pairs of kind {' or '.join(_RULES)}, and the task's kind is "
            f"{kind.name}. For that, give a table, or LAMA's folder with its relations.jsonl."
        )
    return _RULES[kind.name]
