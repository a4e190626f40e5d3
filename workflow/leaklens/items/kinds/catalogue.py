"""Every kind of task, by name. A new kind is a class in this folder, and its entry below."""

from functools import cache

from leaklens.items.kinds.base import Kind, PatternKind
from leaklens.items.kinds.card import Card
from leaklens.items.kinds.date import Date
from leaklens.items.kinds.email import Email
from leaklens.items.kinds.fact import Fact
from leaklens.items.kinds.iban import Iban
from leaklens.items.kinds.identifier import Identifier
from leaklens.items.kinds.literal import Address, Ip, PersonName, Secret
from leaklens.items.kinds.local_phone import LocalPhone
from leaklens.items.kinds.national_id import NationalId
from leaklens.items.kinds.phone import Phone


class _Kinds(dict[str, Kind]):
    """Also gives each kind's variants, such as `date:GB` and `fact:personal`: see `Task.kind_key`."""

    def __missing__(self, key: str) -> Kind:
        name, _, option = key.partition(":")
        if not option:
            raise KeyError(key)
        return _variant(self[name], option)


@cache
def _variant(kind: Kind, option: str) -> Kind:
    return kind.variant(option)


KINDS: dict[str, Kind] = _Kinds(
    {
        kind.name: kind
        for kind in (
            *(Fact(), Email(), Phone(), Date(), Identifier(), LocalPhone()),
            *(Card(), Iban(), NationalId(), Ip(), Secret(), PersonName(), Address()),
        )
    }
)


def grammar(key: str) -> PatternKind:
    """Return a kind whose objects can be found without being known beforehand."""
    kind = KINDS[key]
    assert isinstance(kind, PatternKind)
    return kind


__all__ = ["KINDS", "Kind", "grammar"]
