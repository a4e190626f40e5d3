"""All that differs between kinds of task. A new kind is one file here and its entry below."""

from functools import cache

from leaklens.kinds.address import Address
from leaklens.kinds.base import Kind
from leaklens.kinds.card import Card
from leaklens.kinds.date import Date
from leaklens.kinds.email import Email
from leaklens.kinds.fact import Fact
from leaklens.kinds.iban import Iban
from leaklens.kinds.identifier import Identifier
from leaklens.kinds.ip import Ip
from leaklens.kinds.local_phone import LocalPhone
from leaklens.kinds.name import PersonName
from leaklens.kinds.national_id import NationalId
from leaklens.kinds.phone import Phone
from leaklens.kinds.secret import Secret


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

__all__ = ["KINDS", "Kind"]
